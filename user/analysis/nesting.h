/* SPDX-License-Identifier: MIT */
#pragma once

#include "analysis/timeline.h"

/* Finds the call around each call, from times, threads and depths. */

#define NESTING_MAX_DEPTH 1024

enum placement {
	PLACED_OUTERMOST,
	PLACED_IN_PARENT,
	/* Its parent has no row. `around` is the nearest ancestor that has, if any. */
	PLACED_BELOW_GAP,
	/* Calls on different paths could each be its parent, as among coroutines. */
	PLACED_AMBIGUOUS,
	PLACED_TOO_DEEP,
	PLACED_APART, /* a span */
};

/* What a visitor leaves on a call for the calls inside it. */
struct call_mark {
	/* Rival parents with the same path count as one. */
	uint64_t path;
	uint32_t notes[2];
};

struct nested_call {
	const struct captured_function *function;
	const struct stored_row *row; /* as in struct timed_call */
	bool is_open;
	enum placement placement;
	const struct call_mark *around; /* or NULL */
	/* The calls of a thread that have this set nest by their times, and truly so. */
	bool is_stacked;
};

/* Returns 0 to go on, 1 to stop, or a negative errno. `mark` starts as zeroes. */
typedef int nesting_visitor(void *context, const struct nested_call *call, struct call_mark *mark,
			    struct error *err);

/* Visits each retained row and open call in the timeline's order: parents before children. */
int nesting_walk(const struct capture *capture, nesting_visitor *visit, void *context,
		 struct error *err);

/* Distinct for each thread of a capture. */
static inline uint64_t thread_key(const struct row *row)
{
	return (uint64_t)row->pid << 32 ^ (uint64_t)row->tid;
}
