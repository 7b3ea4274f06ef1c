/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/distribution.h"

#define MAX_BINS 12

struct bin {
	uint64_t from_ns;
	uint64_t below_ns;
	uint64_t count;
};

/* A histogram small enough to draw: logarithmic bins, as fine as the spread allows. */
struct bins {
	struct bin items[MAX_BINS];
	size_t count;
	uint64_t tallest;
};

struct bins bins_of(const struct distribution *distribution);

/* What stands for the values in one of a distribution's buckets. */
double bucket_middle(unsigned int bucket);
