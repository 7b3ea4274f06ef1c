# Each fuzz_NAME.c is linked with libFuzzer for `make fuzz`, and with replay.c for `make test`.
FUZZ_NAMES   := $(patsubst tests/fuzz/fuzz_%.c,%,$(sort $(wildcard tests/fuzz/fuzz_*.c)))
FUZZ_HELPERS := $(filter-out $(addprefix tests/fuzz/,fuzz_%.c mutate_%.c replay.c), \
			     $(wildcard tests/fuzz/*.c)) tests/unit/scratch.c
FUZZ_REPLAYS := $(FUZZ_NAMES:%=$(BUILD)/tests/fuzz/fuzz_%)
FUZZERS      := $(FUZZ_NAMES:%=$(BUILD)/fuzzers/%)

FUZZ         ?= $(FUZZ_NAMES)
FUZZ_SECONDS ?= 180

.PHONY: fuzz
fuzz:
	$(Q)$(packages) install build sanitize
	$(Q)$(MAKE) $(SUBMAKE_FLAGS) BUILD=$(BUILD)/fuzz CC='$(CLANG)' \
		CFLAGS='$(SANITIZER_FLAGS) -fsanitize=fuzzer-no-link' $(FUZZ:%=$(BUILD)/fuzz/fuzzers/%)
	$(Q)for name in $(FUZZ); do \
		tests/fuzz/run.sh $(BUILD)/fuzz $$name -max_total_time=$(FUZZ_SECONDS) $(FUZZ_FLAGS) \
			|| exit; \
	done

$(BUILD)/tests/fuzz/helpers.a: $(FUZZ_HELPERS:%.c=$(BUILD)/%.o)
	$(call step,AR)
	$(Q)rm -f $@ && $(AR) qcs $@ $^

$(FUZZ_REPLAYS): %: %.o $(addprefix $(BUILD)/,tests/fuzz/replay.o tests/fuzz/helpers.a libuprof.a)
	$(call step,LINK)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS) -lcmocka

$(BUILD)/fuzzers/capture: $(BUILD)/tests/fuzz/mutate_capture.o
$(FUZZERS): $(BUILD)/fuzzers/%: $(addprefix $(BUILD)/,tests/fuzz/fuzz_%.o tests/fuzz/helpers.a libuprof.a)
	$(call step,LINK)
	$(Q)$(CC) $(CFLAGS) -fsanitize=fuzzer $(LDFLAGS) -o $@ $(filter %.o,$^) $(filter %.a,$^) $(LIBS)

-include $(wildcard $(BUILD)/tests/fuzz/*.d)
