/* SPDX-License-Identifier: MIT */
#pragma once

#include "base/intmap.h"
#include "base/vec.h"
#include "symbols/jit.h"

#define JIT_LONGEST_NAME 1024

/* Generated code by address and time. It starts as zeroes and `room_bytes`. */
struct jit_table {
	VEC(struct jit_code) codes;
	VEC(struct jit_link) links;
	struct intmap newest_link; /* by granule of addresses */
	size_t *room_bytes;
	size_t used_bytes;
	bool is_full;
};

/*
 * The code is there from `since_ns` until it moves or other code takes its place. Returns false for
 * a range that no code can have. Without room the code is left out, and `is_full` is set.
 */
bool jit_table_add(struct jit_table *table, uint64_t start, uint64_t size, const char *name,
		   size_t name_bytes, int64_t since_ns);
void jit_table_move(struct jit_table *table, uint64_t from, uint64_t to, uint64_t size,
		    int64_t time_ns);

/* With `or_later`, the first code ever listed there stands in if none was listed by `time_ns`. */
bool jit_table_find(const struct jit_table *table, uint64_t address, int64_t time_ns, bool or_later,
		    struct jit_symbol *symbol);

void jit_table_free(struct jit_table *table);
