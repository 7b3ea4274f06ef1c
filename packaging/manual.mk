# `make manual` writes the man pages to $(BUILD)/man, from the tables behind --help and from docs/.
MANUAL_DOCDIR ?= $(PREFIX)/share/doc/uprof/docs
write_manual = $(PYTHON) -B packaging/manual/generate.py $(BUILD)/uprof $(1) $(MANUAL_DOCDIR)

.PHONY: manual
manual: $(BUILD)/uprof
	$(Q)$(packages) check manual
	$(Q)rm -rf $(BUILD)/man
	$(Q)$(call write_manual,$(BUILD)/man)
