# `make manual` writes the man pages to $(BUILD)/man, from the tables behind --help and from docs/.
MANUAL_DOCDIR ?= $(PREFIX)/share/doc/uprof

.PHONY: manual
manual: $(BUILD)/uprof
	$(Q)$(packages) check manual
	$(Q)rm -rf $(BUILD)/man
	$(Q)$(PYTHON) -B packaging/manual/generate.py $< $(BUILD)/man $(MANUAL_DOCDIR)
