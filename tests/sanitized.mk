# `make test-sanitized`. It takes clang, whose runtime is linked in and lets us hear each report.
SANITIZER_FLAGS := -O1 -gline-tables-only -fno-omit-frame-pointer -fsanitize=address,undefined \
		   -fno-sanitize-recover=all

.PHONY: test-sanitized
test-sanitized:
	$(Q)$(packages) install build sanitize
	$(Q)$(MAKE) --no-print-directory test SANITIZED=1 BUILD=$(BUILD)/sanitized CC='$(CLANG)' \
		CFLAGS='$(SANITIZER_FLAGS)'

ifdef SANITIZED
# Go would build the tests' targets with this compiler.
unexport CC CFLAGS
$(BUILD)/uprof $(UNIT_TESTS) $(FUZZ_REPLAYS): $(BUILD)/tests/sanitizer_log.o
endif
