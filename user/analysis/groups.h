/* SPDX-License-Identifier: MIT */
#pragma once

#include "analysis/capture_set.h"
#include "analysis/included_cost.h"

enum group_source {
	GROUP_BY_SAMPLE,
	GROUP_BY_THREAD,
	GROUP_BY_PROCESS,
	GROUP_BY_ITERATION,
	GROUP_BY_RETURN_VALUE,
};

struct group_key {
	const struct captured_function *function; /* of the set's `merged` */
	const struct capture *capture; /* NULL unless the value means nothing outside it */
	struct sample value;
	bool is_negative; /* otherwise the number is unsigned */
	int64_t pid;	  /* of a thread */
};

struct group_times {
	struct distribution wall;
	struct distribution cpu;
};

/* The retained rows of one function that have one value. */
struct group {
	struct group_key key;
	uint64_t calls;
	uint64_t raised;
	wide_sum total_ns;
	struct included_cost cost;
	/* Read these through group_times_of(). */
	size_t latest_timing;
	struct group_times *later_times;
};

/* It borrows the set. */
struct grouping {
	const char *column;
	enum group_source source;
	/* The set, with only the functions that have the column in `merged`. */
	struct capture_set scope;
	VEC(struct group) groups; /* by falling total wall time */
	VEC(struct group_timing) timings;
};

/* The caller frees `grouping`, after failure too. */
int grouping_build(struct grouping *grouping, const struct capture_set *set, const char *column,
		   struct error *err);
void grouping_free(struct grouping *grouping);

/* Fills `times`, which the caller frees, after failure too. Returns 0 or -ENOMEM. */
int group_times_of(const struct grouping *grouping, const struct group *group,
		   struct group_times *times);
void group_times_free(struct group_times *times);
