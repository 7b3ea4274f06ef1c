/* SPDX-License-Identifier: MIT */
#pragma once

#include "base/vec.h"
#include "capture/row.h"

/* The slowest rows offered, each with its samples; the fastest is first. All zeroes is empty. */
struct slow_heap {
	VEC(struct row *) rows;
	int64_t floor_ns; /* a faster row cannot get in */
};

/*
 * Keeps a copy of the `size` bytes at `row`, whose wall time must be known and at least floor_ns.
 * Returns 0 or -ENOMEM. With `most` rows there already, it takes the place of rows.items[0].
 */
int slow_heap_add(struct slow_heap *heap, size_t most, const struct row *row, size_t size);

void slow_heap_free(struct slow_heap *heap);
