/* SPDX-License-Identifier: MIT */
#pragma once

#include "kernel/bts.h"
#include "record/bts/bts_matcher.h"
#include "record/bts/bts_steps.h"

/* Cuts one thread's records to the calls of probed functions, by keeping a copy of its stack. */

struct traced_frame {
	uint64_t address; /* to return to, or 0 if unknown; for a signal, the run that it broke */
	bool is_signal;
	uint64_t detour; /* as the signal came */
};

struct traced_call {
	int64_t opened;
	uint32_t function;
	uint32_t frames; /* it lasts while there are this many */
};

/* All zeroes is a thread outside any call. */
struct bts_cutter {
	uint64_t position;    /* where the present run started */
	uint64_t detour;      /* in uprobes' page: the source to look up, with VIA_DETOUR; else 0 */
	int64_t stack_loaded; /* the clock, if the run did that before it was interrupted */
	int64_t clock;	      /* counts edges */
	VEC(struct traced_frame) frames;
	VEC(struct traced_call) calls;
	struct edge_trail trail;
};

/* Counts the edges of calls, and gives `matcher` each call that returns. */
void bts_cutter_feed(struct bts_cutter *cutter, struct bts_steps *steps,
		     struct bts_matcher *matcher, const struct bts_record *records, size_t count);

static inline bool bts_cutter_is_in_call(const struct bts_cutter *cutter)
{
	return cutter->frames.count;
}

/* Forgets the open calls, as after a gap. */
void bts_cutter_reset(struct bts_cutter *cutter);
void bts_cutter_free(struct bts_cutter *cutter);
