# `make install` and `make uninstall`, under $(DESTDIR)$(PREFIX).
PREFIX  ?= /usr/local
ZSH_DIR ?= share/zsh/site-functions
DOC_DIR := share/doc/uprof

# The docs and examples keep their layout, so that the links between them hold.
DOC_FILES   = $(sort $(shell find docs examples -type f ! -path '*/__pycache__/*'))
DOC_SCRIPTS = $(shell find docs examples -type f -perm -u+x)
keep_layout = $(foreach file,$(2),'$(1) $(DOC_DIR)/$(patsubst %/,%,$(dir $(file))) $(file)')

INSTALLED = '755 bin $(BUILD)/uprof' \
	    '644 share/bash-completion/completions packaging/completion/uprof.bash=uprof' \
	    '644 $(ZSH_DIR) packaging/completion/_uprof' \
	    '644 $(DOC_DIR) README.md LICENSE $(wildcard packaging/licenses/*)' \
	    $(call keep_layout,644,$(filter-out $(DOC_SCRIPTS),$(DOC_FILES))) \
	    $(call keep_layout,755,$(DOC_SCRIPTS))

installer = DESTDIR='$(DESTDIR)' PREFIX='$(PREFIX)' packaging/install.sh

.PHONY: install uninstall
# The man pages are written afresh and not kept, so that sudo leaves nothing of root's in $(BUILD).
install: $(BUILD)/uprof
	$(Q)pages=$$(mktemp -d) && trap 'rm -rf "$$pages"' EXIT && \
	if $(packages) check manual; then \
		$(call write_manual,$$pages) || exit; \
	else \
		echo 'The man pages need them, so they are left out; install again to add them.' >&2; \
	fi && \
	{ printf '%s\n' $(INSTALLED) && \
	  find "$$pages" -type f | sed 's|.*\.\(.\)$$|644 share/man/man\1 &|'; } | $(installer) install

uninstall:
	$(Q)$(installer) uninstall
