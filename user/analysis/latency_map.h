/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/reader.h"

/* One function's calls, reduced to what a chart can show however many there are. */

#define MAP_MAX_BINS 64
#define MAP_MAX_COLUMNS 120

/* Bin `i` starts at 2^((first + i) / per_octave) nanoseconds. */
struct log_bins {
	int first;
	int per_octave;
	int count; /* 0 without a timed call */
	uint64_t calls[MAP_MAX_BINS];
};

/* Retained rows by when they ended, in equal columns, and by wall time. */
struct latency_map {
	int64_t from_ns;
	int64_t to_ns;
	size_t columns;
	uint64_t calls[MAP_MAX_COLUMNS][MAP_MAX_BINS];
};

struct log_bins log_bins_of(const struct distribution *wall);

/* Fills in `map`, whose range and columns are set and whose counts are zero. `bins` has some. */
int latency_map_fill(const struct capture *capture, const struct captured_function *function,
		     const struct log_bins *bins, struct latency_map *map, struct error *err);
