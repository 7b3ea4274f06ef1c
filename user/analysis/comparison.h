/* SPDX-License-Identifier: MIT */
#pragma once

#include "analysis/change.h"
#include "analysis/matching.h"

/* With a larger share of a side's calls lost or untimed, the rest may not be typical. */
#define MAX_UNTIMED_PERCENT 5

enum caveat {
	CAVEAT_NO_CALLS,
	CAVEAT_FEW_CALLS,
	CAVEAT_ONE_CAPTURE,
	CAVEAT_DISTURBED,
	CAVEAT_FILTERED,
	CAVEAT_SAME_FILTER,
	CAVEAT_MANY_UNTIMED,
	CAVEAT_SOME_UNTIMED,
	CAVEAT_RETAINED_ONLY,
	CAVEAT_PAUSED,
	CAVEAT_NEAR_COST,
	CAVEAT_METHODS_DIFFER,
	CAVEAT_COSTS_DIFFER,
	CAVEAT_NOTES_DIFFER,
	CAVEAT_POOLED,
	CAVEAT_MEAN_DECIDES,
	CAVEAT_COUNT,
};

struct compared_function {
	const char *name;
	const char *file;	     /* or NULL */
	uint64_t calls[SIDE_COUNT];  /* those with a known wall time */
	size_t captures[SIDE_COUNT]; /* those with any such call */
	/* Of wall time in nanoseconds, and all NAN unless both sides have calls. */
	struct change typical; /* the geometric mean */
	struct change mean;
	enum verdict verdict;
	bool caveats[CAVEAT_COUNT];
};

struct unmatched_function {
	const char *name;
	const char *file; /* or NULL */
	enum diff_side side;
};

struct comparison {
	struct matching matching;
	size_t captures[SIDE_COUNT];
	VEC(struct compared_function) functions; /* by verdict, then by the size of the change */
	VEC(struct unmatched_function) unmatched;
	size_t never_called; /* on both sides, and left out of `functions` */
	bool has_blind_intervals;
	bool has_pauses;
	bool hosts_differ;
};

/* Borrows the captures. Returns 0 or -ENOMEM; the caller frees `comparison` either way. */
int comparison_build(const struct side_captures sides[SIDE_COUNT], struct comparison *comparison);
void comparison_free(struct comparison *comparison);

/* The change that the verdict is about. */
static inline const struct change *deciding_change(const struct compared_function *function)
{
	return function->caveats[CAVEAT_MEAN_DECIDES] ? &function->mean : &function->typical;
}
