/* SPDX-License-Identifier: MIT */
#pragma once

#include "symbols/jit_table.h"

/* A parser of `START SIZE name` lines, fed in pieces. It starts as zeroes. */
struct perf_map {
	uint64_t bad_lines;
	bool in_long_line;
};

/*
 * Adds the whole lines in `text`, and returns how many bytes are done with. The rest, an unfinished
 * line, must come again at the start of the next piece.
 */
size_t perf_map_parse(struct perf_map *map, const char *text, size_t bytes, int64_t since_ns,
		      struct jit_table *table);
