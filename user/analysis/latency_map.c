// SPDX-License-Identifier: MIT
#include "analysis/latency_map.h"

#include <math.h>
#include <sys/param.h>

#include "analysis/bins.h"
#include "base/cleanup.h"
#include "capture/row_stream.h"

/* Finer bins would show the edges of the capture's own buckets as ripples. */
#define MAX_PER_OCTAVE 8

static int absolute_bin(double ns, int per_octave)
{
	return (int)(log2(fmax(ns, 1)) * per_octave);
}

static int bin_of_bucket(const struct log_bins *bins, unsigned int bucket)
{
	double middle = bucket_middle(bucket);
	int bin = absolute_bin(middle, bins->per_octave) - bins->first;

	return MIN(MAX(bin, 0), bins->count - 1);
}

struct log_bins log_bins_of(const struct distribution *wall)
{
	struct log_bins bins = { .per_octave = MAX_PER_OCTAVE };
	uint64_t calls;

	for (; wall->count; bins.per_octave--) {
		bins.first = absolute_bin((double)wall->min, bins.per_octave);
		bins.count = absolute_bin((double)wall->max, bins.per_octave) - bins.first + 1;
		if (bins.count <= MAP_MAX_BINS)
			break;
	}
	for (unsigned int bucket = 0; (calls = distribution_next_bucket(wall, &bucket)); bucket++)
		bins.calls[bin_of_bucket(&bins, bucket)] += calls;
	return bins;
}

int latency_map_fill(const struct capture *capture, const struct captured_function *function,
		     const struct log_bins *bins, struct latency_map *map, struct error *err)
{
	auto_cleanup(row_stream_close) struct row_stream stream = { 0 };
	double columns_per_ns = (double)map->columns / ((double)(map->to_ns - map->from_ns) + 1);
	uint8_t bin_by_bucket[BUCKET_COUNT];
	int status = row_stream_open(&stream, capture, function, err);
	struct stored_row row;

	if (status)
		return status;
	for (unsigned int bucket = 0; bucket < BUCKET_COUNT; bucket++)
		bin_by_bucket[bucket] = (uint8_t)bin_of_bucket(bins, bucket);
	while ((status = row_stream_next(&stream, &row, err)) > 0) {
		size_t column;

		if (!row_knows_wall(&row.base) || row.base.end_ns < map->from_ns)
			continue;
		column = (size_t)((double)(row.base.end_ns - map->from_ns) * columns_per_ns);
		column = MIN(column, map->columns - 1);
		map->calls[column][bin_by_bucket[bucket_of(row_wall_ns(&row.base))]]++;
	}
	return status;
}
