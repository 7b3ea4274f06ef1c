/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdint.h>

/* What the writer and the reader of the section share. docs/capture-format.md describes it. */

/* Each keeps a stay out of the durations. */
enum stay_flag {
	STAY_IS_OPEN = 1 << 0,	    /* it ends with the capture */
	STAY_IS_UNCERTAIN = 1 << 1, /* a hit that would have ended it may have been missed */
	STAY_IS_CUT_OFF = 1 << 2,   /* its process exited or exec'd, or its key was evicted */
};

/* The time that one object spent in one state. The file has these, and then the keys' texts. */
struct stay {
	int64_t source;
	int64_t pid; /* 0 for a tracepoint */
	int64_t key; /* an offset among the texts */
	int64_t state;
	int64_t start_ns;
	int64_t end_ns;
	int64_t flags;
};

/* A hit is counted in one of the first five, or else began a stay that has a duration. */
enum state_count {
	STATE_HITS_UNUSABLE, /* the key was unread, or the hit came out of order */
	STATE_STAYS_OPEN,
	STATE_STAYS_UNCERTAIN,
	STATE_STAYS_EVICTED,
	STATE_STAYS_ENDED_WITH_PROCESS,
	STATE_HITS,
	STATE_STAYS_ONLY_OVERALL,
	STATE_STAYS_IN_OTHER,
	STATE_ROWS_DROPPED,
	STATE_COUNTS,
};

extern const char *const state_count_keys[STATE_COUNTS];
