UNIT_SOURCES := $(sort $(wildcard tests/unit/test_*.c))
UNIT_HELPERS := $(filter-out $(UNIT_SOURCES),$(wildcard tests/unit/*.c))
UNIT_TESTS   := $(UNIT_SOURCES:%.c=$(BUILD)/%)

include tests/fuzz/fuzz.mk tests/sanitized.mk

ROOT_PYTHON = $(SUDO) env PATH="$$PATH" PYTHONPATH=tests/e2e UPROF_TEST_BUILD=$(BUILD) \
	      UPROF_TEST_LONG=$(LONG) UPROF_TEST_SANITIZED=$(SANITIZED) $(PYTHON) -B

# PYTEST_FLAGS goes to pytest, as in PYTEST_FLAGS='-k redis'.
.PHONY: test test-long unit-tests
test:
	$(Q)$(packages) install build test
	$(Q)$(MAKE) $(SUBMAKE_FLAGS) all unit-tests
	$(Q)$(ROOT_PYTHON) tests/run.py $(if $(REQUIRE_BPF),--require-bpf) \
		$(if $(DEAL_OUT),--deal-out) \
		--unit $(UNIT_TESTS) $(FUZZ_REPLAYS) -- $(PYTEST_FLAGS)

test-long:
	$(Q)$(MAKE) --no-print-directory test LONG=1

unit-tests: $(UNIT_TESTS) $(FUZZ_REPLAYS)

$(UNIT_TESTS): %: %.o $(UNIT_HELPERS:%.c=$(BUILD)/%.o) $(BUILD)/libuprof.a
	$(call step,LINK)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS) -lcmocka

-include $(wildcard $(BUILD)/tests/unit/*.d)
