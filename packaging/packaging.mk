# Ways to ship uprof, and the checks of them that are too slow for `make test`.
include packaging/install.mk packaging/manual.mk packaging/static/static.mk

DEB := $(BUILD)/uprof_$(VERSION)_amd64.deb

.PHONY: deb check-deb check-compilers check-fresh
deb:
	$(Q)$(packages) install build manual deb
	$(Q)rm -rf $(BUILD)/deb
	$(Q)$(MAKE) $(SUBMAKE_FLAGS) install DESTDIR=$(BUILD)/deb/debian/uprof PREFIX=/usr \
		ZSH_DIR=share/zsh/vendor-completions
	$(Q)packaging/deb/build.sh $(BUILD)/deb $(VERSION) $(DEB)

check-deb: deb
	$(Q)$(packages) install check-deb
	$(Q)lintian --allow-root --display-info --pedantic --fail-on error,warning,info,pedantic $(DEB)

# Each compiler builds both sides without a warning. Its BPF programs then meet three verifiers.
COMPILERS ?= clang-14 clang-22

check-compilers:
	$(Q)$(packages) install check-compilers
	$(Q)for compiler in $(COMPILERS); do \
		mkdir -p $(BUILD)/unpacked $(BUILD)/$$compiler && \
		ln -sfn ../unpacked $(BUILD)/$$compiler/unpacked && \
		$(MAKE) --no-print-directory test WERROR=1 REQUIRE_BPF=1 BUILD=$(BUILD)/$$compiler \
			CC=$$compiler CLANG=$$compiler \
			PYTEST_FLAGS="-k '$$($(PYTHON) -B tests/kernels/cases.py)'" || exit; \
	done

FRESH_ROOT  ?= $(BUILD)/fresh-root
FRESH_GOALS ?= demo test

# A goal at a time, so that none is helped by the packages of a later one.
check-fresh:
	$(Q)$(packages) install check-fresh
	$(Q)for goal in $(FRESH_GOALS); do \
		$(SUDO) packaging/fresh-root.sh $(FRESH_ROOT) $$goal WERROR=1 REQUIRE_BPF=1 \
			PYTEST_FLAGS="$$PYTEST_FLAGS" || exit; \
	done
