// SPDX-License-Identifier: MIT
/* The input is a perf map. */
#include "symbols/perf_map.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/jit_pieces.h"

static uint64_t parse(void *map, const void *piece, size_t bytes, struct jit_table *table)
{
	size_t done = perf_map_parse(map, piece, bytes, 1, table);

	require(done <= bytes);
	return done;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct perf_map whole = { 0 }, pieces = { 0 };

	require_same_names_in_pieces(parse, &whole, &pieces, data, size);
	require(whole.bad_lines == pieces.bad_lines);
	return 0;
}
