// SPDX-License-Identifier: MIT
/* The input is a jitdump file. */
#include "symbols/jitdump.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/jit_pieces.h"

static uint64_t parse(void *dump, const void *piece, size_t bytes, struct jit_table *table)
{
	return jitdump_parse(dump, piece, bytes, 1, table);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct jitdump whole = { .clock_lead_ns = 5 }, pieces = whole;

	require_same_names_in_pieces(parse, &whole, &pieces, data, size);
	require(whole.damage == pieces.damage && whole.is_closed == pieces.is_closed);
	require(whole.latest_ns == pieces.latest_ns);
	return 0;
}
