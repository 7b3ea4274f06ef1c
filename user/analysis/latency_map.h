/* SPDX-License-Identifier: MIT */
#pragma once

#include "analysis/included_cost.h"

/* One function's calls, reduced to what a chart can show however many there are. */

#define MAP_MOST_BINS 64
#define MAP_MOST_COLUMNS 120
#define MAP_SLOWEST 20

/* Bin `i` starts at 2^((first + i) / per_octave) nanoseconds. */
struct log_bins {
	int first;
	int per_octave;
	int count; /* 0 without a timed call */
	uint64_t calls[MAP_MOST_BINS];
};

struct outlier {
	const struct captured_function *function;
	struct row row;
	struct sample samples[ROW_SAMPLE_FLAG_COUNT];
	struct included_cost cost;     /* its rank is judged among its function's outliers */
	bool is_overall_rank_in_doubt; /* among those of all functions */
};

struct outliers {
	struct outlier items[MAP_SLOWEST]; /* the slowest first */
	size_t count;
	bool cover_all_calls; /* or only the retained rows */
	/* The first and last end of a timed retained row; the first is higher if there is none. */
	int64_t first_end_ns;
	int64_t last_end_ns;
};

/* Retained rows by when they ended, in equal columns, and by wall time. */
struct latency_map {
	int64_t from_ns;
	int64_t to_ns;
	size_t columns;
	uint64_t calls[MAP_MOST_COLUMNS][MAP_MOST_BINS];
};

struct log_bins log_bins_of(const struct distribution *wall);

int outliers_find(const struct capture *capture, const struct captured_function *function,
		  struct outliers *outliers, struct error *err);

/* Finds the costs of the outliers of `count` functions, in one pass over the capture's rows. */
int outliers_find_costs(const struct capture *capture, struct outliers *all, size_t count,
			struct error *err);

/* Fills in `map`, whose range and columns are set and whose counts are zero. `bins` has some. */
int latency_map_fill(const struct capture *capture, const struct captured_function *function,
		     const struct log_bins *bins, struct latency_map *map, struct error *err);
