# `make static` links $(STATIC)/uprof from the usual objects, and gathers its licences beside it.
STATIC := $(BUILD)/static
ZYDIS  ?= $(STATIC)/zydis

# These come first in the link, so each keeps out the object of its name in libuprof.a.
STATIC_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard packaging/static/*.c))
ZYDIS_OBJECTS  := $(patsubst %,$(STATIC)/zydis-objects/%.o,Decoder DecoderData Register SharedData)

# An archive does not bring in what it needs. Newer builds of elfutils need zstd too.
STATIC_LIBS = $(filter-out -lZydis,$(LIBS)) \
	      $(if $(wildcard $(shell $(CC) -print-file-name=libzstd.a)),-lzstd)

.PHONY: static
static:
	$(Q)$(packages) install build static
	$(Q)$(MAKE) $(SUBMAKE_FLAGS) $(STATIC)/uprof

# glibc warns of each function that would load a library at run time, and none may be linked.
$(STATIC)/uprof: $(BUILD)/user/main.o $(STATIC_OBJECTS) $(ZYDIS_OBJECTS) $(BUILD)/libuprof.a
	$(call step,LINK)
	$(Q)$(CC) $(CFLAGS) -static-pie -s -Wl,-z,relro,-z,now,--wrap=dlopen,--fatal-warnings \
		-Wl,-Map=$@.map $(LDFLAGS) -o $@ $^ $(STATIC_LIBS)
	$(Q)packaging/static/licenses.sh $@.map $(STATIC)/licenses

$(ZYDIS):
	$(call step,FETCH)
	$(Q)packaging/static/zydis-source.sh $@

$(ZYDIS_OBJECTS): $(STATIC)/zydis-objects/%.o: | $(ZYDIS)
	$(call step,CC)
	$(Q)$(CC) -DNDEBUG -DZYDIS_STATIC_BUILD -I$(ZYDIS)/include -I$(ZYDIS)/src $(CPPFLAGS) $(CFLAGS) \
		-g0 -c -o $@ $(ZYDIS)/src/$*.c

-include $(STATIC_OBJECTS:.o=.d)
