/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/distribution.h"
#include "capture/row.h"

/* Of some calls of one function, in nanoseconds. All zeroes is an empty one. */
struct call_statistics {
	struct distribution wall;
	struct distribution cpu;
	/* Totals over the calls in `cpu`, so that the parts can be set against the whole. */
	wide_sum split_wall;
	wide_sum runqueue;
	wide_sum blocked;
	uint64_t calls;
	uint64_t raised;
	uint64_t flagged[ROW_FLAG_COUNT];
};

/* Both return 0, or -ENOMEM, after which the statistics are only fit to be freed. */
int statistics_add(struct call_statistics *statistics, const struct row *row);
int statistics_merge(struct call_statistics *into, const struct call_statistics *from);

void statistics_free(struct call_statistics *statistics);
