UNIT_SOURCES := $(sort $(wildcard tests/unit/test_*.c))
UNIT_HELPERS := $(filter-out $(UNIT_SOURCES),$(wildcard tests/unit/*.c))
UNIT_TESTS   := $(UNIT_SOURCES:%.c=$(BUILD)/%)

.PHONY: unit-tests
unit-tests: $(UNIT_TESTS)

$(UNIT_TESTS): %: %.o $(UNIT_HELPERS:%.c=$(BUILD)/%.o) $(BUILD)/libuprof.a
	$(call step,LINK)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS) -lcmocka

-include $(wildcard $(BUILD)/tests/unit/*.d)
