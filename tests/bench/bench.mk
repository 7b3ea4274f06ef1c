EMPTY_PAIR := $(BUILD)/tests/bench/programs/empty_pair
BTS_DECODE := $(BUILD)/tests/bench/programs/bts_decode

# BENCH names the measures to take, as in BENCH='call_cost redis', or is --quick.
.PHONY: bench
bench:
	$(Q)$(packages) install build bench
	$(Q)$(MAKE) $(SUBMAKE_FLAGS) all $(EMPTY_PAIR) $(BTS_DECODE)
	$(Q)$(ROOT_PYTHON) tests/bench/main.py $(BENCH)

$(BUILD)/skeletons/empty_pair.skel.h: $(EMPTY_PAIR).bpf.o
	$(call step,SKEL)
	$(Q)$(BPFTOOL) gen skeleton $< name empty_pair_bpf > $@

$(EMPTY_PAIR).o $(BUILD)/tidy/tests/bench/programs/empty_pair.c.ok: $(BUILD)/skeletons/empty_pair.skel.h

$(EMPTY_PAIR): $(EMPTY_PAIR).o
	$(call step,LINK)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ -lbpf

$(BTS_DECODE): $(BTS_DECODE).o $(BUILD)/libuprof.a
	$(call step,LINK)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

-include $(wildcard $(BTS_DECODE).d)
