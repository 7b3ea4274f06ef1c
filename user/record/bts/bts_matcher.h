/* SPDX-License-Identifier: MIT */
#pragma once

#include "record/edges/edge_store.h"

/*
 * Pairs one thread's rows with the calls cut from its trace, which has no times, by their order. It
 * does so only where the two agree in number, functions and nesting; other rows are flagged.
 */

struct cut_call {
	int64_t opened; /* by the cutter's clock */
	struct call_path path;
	uint32_t function;
};

struct waiting_row {
	int64_t start_ns;
	int64_t end_ns;
	uint32_t function;
	uint32_t flags;
};

struct bts_matcher {
	/* The owner sets these three, and the rest to zero. */
	struct edges *edges;
	pid_t tid;
	size_t most_waiting;

	VEC(struct waiting_row) rows;
	VEC(struct cut_call) cuts;
	int64_t traced_since_ns;
	int64_t quiet_ns; /* when the thread was last known to be outside all calls */
	bool is_aligned;  /* the first row and the first cut are one call */
};

enum trace_state {
	TRACE_OUTSIDE_CALLS,
	TRACE_IN_CALL,
	TRACE_ENDS, /* the rows or the cuts may have stopped a while ago */
};

void bts_matcher_add_row(struct bts_matcher *matcher, size_t function, const struct row *row);
/* Takes its path. */
void bts_matcher_add_cut(struct bts_matcher *matcher, const struct cut_call *cut);

/* Calls that began before this time are in no trace. INT64_MAX gives up on every row. */
void bts_matcher_trace_from(struct bts_matcher *matcher, int64_t time_ns);

/*
 * Call it when all rows and all cuts up to `time_ns` are in, and no later cut. Calls that ended by
 * `rowless_until_ns` may have made no row.
 */
void bts_matcher_settle(struct bts_matcher *matcher, int64_t time_ns, enum trace_state state,
			int64_t rowless_until_ns);

void bts_matcher_free(struct bts_matcher *matcher);
