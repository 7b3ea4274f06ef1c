// SPDX-License-Identifier: MIT
#include "capture/distribution.h"

#include <math.h>
#include <stdlib.h>

uint64_t bucket_start(unsigned int bucket)
{
	unsigned int page = bucket >> BUCKET_BITS;

	if (!page)
		return bucket;
	return (uint64_t)(BUCKETS_PER_PAGE + bucket % BUCKETS_PER_PAGE) << (page - 1);
}

int distribution_add_to_bucket(struct distribution *distribution, unsigned int bucket,
			       uint64_t count)
{
	uint64_t **page;

	if (!distribution->pages)
		distribution->pages = calloc(BUCKET_PAGES, sizeof(uint64_t *));
	if (!distribution->pages)
		return -ENOMEM;
	page = &distribution->pages[bucket >> BUCKET_BITS];
	if (!*page)
		*page = calloc(BUCKETS_PER_PAGE, sizeof(uint64_t));
	if (!*page)
		return -ENOMEM;
	(*page)[bucket % BUCKETS_PER_PAGE] += count;
	return 0;
}

uint64_t distribution_next_bucket(const struct distribution *distribution, unsigned int *bucket)
{
	for (; distribution->pages && *bucket < BUCKET_COUNT; ++*bucket) {
		const uint64_t *page = distribution->pages[*bucket >> BUCKET_BITS];

		if (!page)
			*bucket |= BUCKETS_PER_PAGE - 1;
		else if (page[*bucket % BUCKETS_PER_PAGE])
			return page[*bucket % BUCKETS_PER_PAGE];
	}
	return 0;
}

int distribution_merge(struct distribution *into, const struct distribution *from)
{
	uint64_t count;

	if (!from->count)
		return 0;
	for (unsigned int bucket = 0; (count = distribution_next_bucket(from, &bucket)); bucket++)
		if (distribution_add_to_bucket(into, bucket, count))
			return -ENOMEM;
	if (from->min < into->min || !into->count)
		into->min = from->min;
	if (from->max > into->max)
		into->max = from->max;
	into->count += from->count;
	into->total += from->total;
	into->squares += from->squares;
	return 0;
}

void distribution_free(struct distribution *distribution)
{
	for (size_t page = 0; distribution->pages && page < BUCKET_PAGES; page++)
		free(distribution->pages[page]);
	free(distribution->pages);
	*distribution = (struct distribution){ 0 };
}

double distribution_mean(const struct distribution *distribution)
{
	return (double)distribution->total / (double)distribution->count;
}

double distribution_stdev(const struct distribution *distribution)
{
	/* The large terms cancel in integers, around the whole part of the mean. */
	wide_sum whole = distribution->total / distribution->count;
	wide_sum rest = distribution->total % distribution->count;
	wide_sum around_whole = distribution->squares - whole * (distribution->total + rest);
	double count = (double)distribution->count;
	double fraction = (double)rest / count;

	return sqrt(fmax((double)around_whole / count - fraction * fraction, 0));
}

uint64_t distribution_quantile(const struct distribution *distribution, unsigned int per_mille)
{
	uint64_t rank = (uint64_t)(((wide_sum)distribution->count * per_mille + 999) / 1000);
	unsigned int bucket = 0;
	uint64_t middle;
	uint64_t count;

	if (rank <= 1)
		return distribution->min;
	if (rank >= distribution->count)
		return distribution->max;
	for (; (count = distribution_next_bucket(distribution, &bucket)) && count < rank; bucket++)
		rank -= count;
	middle = (bucket_start(bucket) + bucket_start(bucket + 1)) / 2;
	if (middle < distribution->min)
		return distribution->min;
	return middle < distribution->max ? middle : distribution->max;
}
