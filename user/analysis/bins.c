// SPDX-License-Identifier: MIT
#include "analysis/bins.h"

/* Narrower bins would only show noise. */
#define MIN_BUCKETS_PER_BIN 4

/* A bin is a run of whole buckets, so its count is exact. */
struct bins bins_of(const struct distribution *distribution)
{
	unsigned int lowest = bucket_of(distribution->min);
	unsigned int highest = bucket_of(distribution->max);
	unsigned int step = MIN_BUCKETS_PER_BIN;
	struct bins bins = { 0 };
	uint64_t count;

	if (!distribution->count)
		return bins;
	while (highest / step - lowest / step >= MAX_BINS)
		step *= 2;
	for (unsigned int start = lowest - lowest % step; start <= highest; start += step)
		bins.items[bins.count++] = (struct bin){
			.from_ns = bucket_start(start),
			.below_ns = bucket_start(start + step < BUCKET_COUNT ? start + step
									     : BUCKET_COUNT),
		};
	for (unsigned int i = 0; (count = distribution_next_bucket(distribution, &i)); i++) {
		struct bin *bin = &bins.items[i / step - lowest / step];

		bin->count += count;
		if (bin->count > bins.tallest)
			bins.tallest = bin->count;
	}
	return bins;
}

double bucket_middle(unsigned int bucket)
{
	return ((double)bucket_start(bucket) + (double)bucket_start(bucket + 1) - 1) / 2;
}
