# Everything generated goes under $(BUILD). V=1 shows commands; WERROR=1 makes warnings fatal.
BUILD   ?= build
CFLAGS  ?= -O2 -g -fstack-protector-strong -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2
CLANG   ?= clang
BPFTOOL ?= $(shell packaging/packages.sh bpftool)
PYTHON  ?= /usr/bin/python3
SUDO    ?= $(if $(filter 0,$(shell id -u)),,$(shell command -v sudo))

VERSION  := 0.1.0
WARNINGS := -Wall -Wextra -Wshadow $(if $(WERROR),-Werror)
C_FLAGS  := -std=gnu11 -D_GNU_SOURCE -DUPROF_VERSION='"$(VERSION)"' -pthread $(WARNINGS) \
	    -Iuser -I. -isystem $(BUILD)/skeletons
BPF_FLAGS := -target bpf -mcpu=v3 -std=gnu11 -O2 -g $(WARNINGS) -Wno-unused-parameter \
	     -D__TARGET_ARCH_x86 -Ivmlinux -fdebug-prefix-map=$(CURDIR)=.
LIBS := -lbpf -ldw -lelf -lZydis -liberty -ljansson -lnettle -ltraceevent -llzma -lz -lm -pthread

SOURCES     := $(sort $(wildcard user/*/*.c user/*/*/*.c))
OBJECTS     := $(SOURCES:%.c=$(BUILD)/%.o)
BPF_SOURCES := $(wildcard bpf/*.bpf.c)
BPF_OBJECTS := $(BPF_SOURCES:%.c=$(BUILD)/%.o)
SKELETONS   := $(BPF_SOURCES:bpf/%.bpf.c=$(BUILD)/skeletons/%.skel.h)

Q    := $(if $(V),,@)
step  = $(Q)mkdir -p $(@D)$(if $(V),, && printf '  %-5s %s\n' $(1) $@)

packages = CC='$(CC)' CLANG='$(CLANG)' CPPFLAGS='$(CPPFLAGS)' CFLAGS='$(CFLAGS)' \
	   PYTHON='$(PYTHON)' packaging/packages.sh

# For goals that first install packages: the rest runs in a second make, on every core by default.
SUBMAKE_FLAGS = --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

.PHONY: all clean demo
.DELETE_ON_ERROR:
.SECONDARY: $(BPF_OBJECTS)

all: $(BUILD)/uprof

# Binding a symbol late maps every library's tables, which would add to a command's peak memory.
$(BUILD)/uprof: $(BUILD)/user/main.o $(BUILD)/libuprof.a
	$(call step,LINK)
	$(Q)$(CC) $(CFLAGS) -Wl,-z,relro,-z,now $(LDFLAGS) -o $@ $^ $(LIBS)

$(BUILD)/libuprof.a: $(OBJECTS)
	$(call step,AR)
	$(Q)rm -f $@ && $(AR) qcs $@ $^

# Missing packages are named before a compiler can complain.
$(BUILD)/packages.checked: packaging/packages.sh
	$(Q)$(packages) check build
	$(Q)mkdir -p $(@D) && touch $@

$(BUILD)/%.bpf.o: %.bpf.c | $(BUILD)/packages.checked
	$(call step,BPF)
	$(Q)$(CLANG) $(BPF_FLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/%.o: %.c | $(BUILD)/packages.checked
	$(call step,CC)
	$(Q)$(CC) $(C_FLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

# Linking through bpftool drops the DWARF and keeps the BTF.
$(BUILD)/skeletons/%.skel.h: $(BUILD)/bpf/%.bpf.o
	$(call step,SKEL)
	$(Q)$(BPFTOOL) gen object $(@:.skel.h=.o) $<
	$(Q)$(BPFTOOL) gen skeleton $(@:.skel.h=.o) name $*_bpf > $@

# A function that has parted from its declaration would link, and crash.
$(OBJECTS): C_FLAGS += -Wmissing-prototypes

# -MMD leaves out system headers, which is what the skeletons are, to keep their warnings out.
$(filter $(BUILD)/user/kernel/%,$(OBJECTS)): $(SKELETONS)

# The assembler embeds these, unseen by -MMD.
$(BUILD)/user/export/html.o: $(wildcard user/export/html/*)

$(BUILD)/examples/%: examples/%.c | $(BUILD)/packages.checked
	$(call step,CC)
	$(Q)$(CC) -std=gnu11 $(WARNINGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $<

demo:
	$(Q)$(packages) install build
	$(Q)$(MAKE) $(SUBMAKE_FLAGS) all $(BUILD)/examples/orders
	$(Q)rm -rf $(BUILD)/demo-capture
	$(SUDO) $(BUILD)/uprof run -f '*_order' -o $(BUILD)/demo-capture -- $(BUILD)/examples/orders
	$(BUILD)/uprof report $(BUILD)/demo-capture

clean:
	rm -rf $(BUILD)

include packaging/packaging.mk tests/tests.mk tests/lint.mk tests/bench/bench.mk

-include $(OBJECTS:.o=.d) $(BPF_OBJECTS:.o=.d) $(BUILD)/user/main.d
