/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/stack_data.h"

/* What a profile of some calls covers. All zeroes is nothing. */
struct within_coverage {
	uint64_t calls;
	/* Of those calls; a call inside another counts once. */
	double wall_ns;
	double cpu_ns;
	/* Calls that are left out, and might belong. */
	uint64_t calls_without_row;
	uint64_t calls_unplaced; /* they changed threads, or their end is not known */
	uint64_t calls_before_timeline;
	uint64_t samples_without_thread;
	bool has_unseen_calls; /* the probes were off for a time */
};

/*
 * Replaces the totals of `data` with those of the samples taken in the calls of the functions that
 * a capture_set has selected, and adds to `coverage`. `slower_than_ns` is 0 for every call.
 */
int stacks_keep_within(struct stack_data *data, const struct capture *capture,
		       int64_t slower_than_ns, struct within_coverage *coverage, struct error *err);
