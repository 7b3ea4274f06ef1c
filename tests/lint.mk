# `make lint` runs every check, and `make lint-NAME` one of them. `make format` fixes the layout.
LINTS := includes format shell python javascript werror tidy

find_sources = $(sort $(shell find $(wildcard .ci bpf examples packaging tests user vmlinux) \
				   $(foreach end,$(1),-name '*.$(end)' -o) -false))
C_FILES      = $(call find_sources,c h cc cpp hpp)
GO_FILES     = $(call find_sources,go)
RUST_FILES   = $(call find_sources,rs)
PYTHON_FILES = $(call find_sources,py)
TYPED_PYTHON = $(wildcard tests/*.py tests/bench tests/kernels tests/stored tests/e2e/harness packaging/manual)
TIDY_STAMPS := $(patsubst %,$(BUILD)/tidy/%.ok,$(call find_sources,c cc cpp))
# The analyser's effort for each function. Its own default, 225000, takes four times as long.
TIDY_NODES  ?= 50000
HAS_RUSTFMT  = $(shell rustfmt --version 2>/dev/null)

.PHONY: lint format $(LINTS:%=lint-%)
lint:
	$(Q)$(packages) install build lint
	$(Q)$(MAKE) $(SUBMAKE_FLAGS) --keep-going --output-sync $(LINTS:%=lint-%)

lint-includes:
	$(Q)$(PYTHON) tests/check_includes.py

lint-format:
	$(Q)clang-format --dry-run --Werror $(C_FILES)
	$(Q)$(PYTHON) -m black --quiet --check --diff $(PYTHON_FILES)
	$(Q)$(if $(GO_FILES),! gofmt -d $(GO_FILES) 2>&1 | grep .)
	$(Q)$(if $(HAS_RUSTFMT),$(if $(RUST_FILES),rustfmt --edition 2021 --check $(RUST_FILES)), \
		echo 'rustfmt is not installed, so the layout of Rust files is not checked')

format:
	$(Q)clang-format -i $(C_FILES)
	$(Q)$(PYTHON) -m black --quiet $(PYTHON_FILES)
	$(Q)$(if $(GO_FILES),gofmt -w $(GO_FILES))
	$(Q)$(if $(HAS_RUSTFMT),$(if $(RUST_FILES),rustfmt --edition 2021 $(RUST_FILES)))

lint-shell:
	$(Q)shellcheck .ci/run $(call find_sources,sh bash)

lint-python:
	$(Q)$(PYTHON) -m flake8 $(PYTHON_FILES)
	$(Q)MYPYPATH=tests/e2e $(PYTHON) -m mypy --strict --no-error-summary \
		--cache-dir $(BUILD)/mypy $(TYPED_PYTHON)

# Only the distribution's own node knows where its eslint keeps its modules.
lint-javascript:
	$(Q)NODE_PATH=/usr/share/nodejs:/usr/lib/nodejs eslint --format unix --no-eslintrc \
		--config user/export/html/.eslintrc.json user/export/html/*.js

# This gives gcc's warnings; clang's come with clang-tidy. Under WERROR=1, the usual build does.
WERROR_BUILD = $(BUILD)$(if $(WERROR),,/werror)
lint-werror: | $(SKELETONS)
	$(Q)$(MAKE) --silent BUILD=$(WERROR_BUILD) WERROR=1 step='@mkdir -p $$(@D)' all unit-tests \
		$(patsubst %.c,$(WERROR_BUILD)/%,$(wildcard examples/*.c))

lint-tidy: $(TIDY_STAMPS)

tidy_flags = $(strip $(if $(filter %.bpf.c,$<),$(BPF_FLAGS), \
		     $(if $(filter %.c,$<),$(C_FLAGS),-std=gnu++17 $(WARNINGS)) -Itests/targets))

$(BUILD)/tidy/%.ok: % .clang-tidy $(wildcard */.clang-tidy */*/.clang-tidy) | $(SKELETONS)
	$(call step,TIDY)
	$(Q)$(CLANG) $(tidy_flags) -w -MM -MP -MT $@ -MF $(@:.ok=.d) $<
	$(Q)clang-tidy --quiet $< -- $(tidy_flags) -fno-caret-diagnostics \
		-Xclang -analyzer-config -Xclang max-nodes=$(TIDY_NODES)
	$(Q)touch $@

-include $(wildcard $(TIDY_STAMPS:.ok=.d))
