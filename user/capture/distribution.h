/* SPDX-License-Identifier: MIT */
#pragma once

#include <errno.h>
#include <stddef.h>
#include <stdint.h>

/* A bucket is at most 1/64 of its values wide, so its middle is within 0.8% of each. */
#define BUCKET_BITS 6
#define BUCKETS_PER_PAGE (1U << BUCKET_BITS)
#define BUCKET_PAGES (64 - BUCKET_BITS)
#define BUCKET_COUNT (BUCKET_PAGES * BUCKETS_PER_PAGE)

typedef unsigned __int128 wide_sum;

/*
 * Durations below 2^63: exact integer moments, which cannot drift or cancel, and a histogram whose
 * pages (one for each power of two) exist only where there are values. All zeroes is an empty one.
 */
struct distribution {
	wide_sum total;
	wide_sum squares;
	uint64_t count;
	uint64_t min;
	uint64_t max;
	uint64_t **pages;
};

static inline unsigned int bucket_of(uint64_t value)
{
	unsigned int shift = 63 - BUCKET_BITS - __builtin_clzll(value | BUCKETS_PER_PAGE);

	return (shift << BUCKET_BITS) + (unsigned int)(value >> shift);
}

/* The smallest value of a bucket; `bucket` may be BUCKET_COUNT. */
uint64_t bucket_start(unsigned int bucket);

/* Those that return int give 0 or -ENOMEM. This one changes the histogram alone. */
int distribution_add_to_bucket(struct distribution *distribution, unsigned int bucket,
			       uint64_t count);

static inline int distribution_add(struct distribution *distribution, uint64_t value)
{
	unsigned int bucket = bucket_of(value);
	uint64_t *page = distribution->pages ? distribution->pages[bucket >> BUCKET_BITS] : NULL;

	if (page)
		page[bucket % BUCKETS_PER_PAGE]++;
	else if (distribution_add_to_bucket(distribution, bucket, 1))
		return -ENOMEM;
	if (value < distribution->min || !distribution->count)
		distribution->min = value;
	if (value > distribution->max)
		distribution->max = value;
	distribution->count++;
	distribution->total += value;
	distribution->squares += (wide_sum)value * value;
	return 0;
}

int distribution_merge(struct distribution *into, const struct distribution *from);
void distribution_free(struct distribution *distribution);

/* Moves `bucket` up to the first that holds values and returns how many, or 0 at the end. */
uint64_t distribution_next_bucket(const struct distribution *distribution, unsigned int *bucket);

/* These need at least one value. */
double distribution_mean(const struct distribution *distribution);
double distribution_stdev(const struct distribution *distribution); /* of the population */
/* By nearest rank: 500 for the median, 999 for p99.9. */
uint64_t distribution_quantile(const struct distribution *distribution, unsigned int per_mille);
