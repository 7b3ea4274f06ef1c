/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/distribution.h"

/* Of one counter, over all of a function's calls for which it is known. */
struct counter_totals {
	wide_sum total;
	uint64_t calls;
	uint64_t max;
};

static inline void counter_totals_merge(struct counter_totals *into,
					const struct counter_totals *from)
{
	into->total += from->total;
	into->calls += from->calls;
	if (from->max > into->max)
		into->max = from->max;
}
