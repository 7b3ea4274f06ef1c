/* SPDX-License-Identifier: MIT */
#pragma once

#include <stddef.h>
#include <string.h>

#include "base/vec.h"
#include "capture/row.h"

#define RING_CHUNK_ROWS 256

/*
 * The newest rows of one function, in order of end_ns. It grows by chunks, so growth never copies
 * more than one chunk; once it has wrapped it must not grow. All zeroes is an empty one.
 */
struct ring {
	VEC(char *) chunks;
	size_t samples; /* columns after each row */
	size_t capacity;
	size_t count;
	size_t oldest; /* a slot */
	int64_t newest_end_ns;
};

static inline struct row *ring_slot(const struct ring *ring, size_t slot)
{
	char *chunk = ring->chunks.items[slot / RING_CHUNK_ROWS];

	return (struct row *)(chunk + slot % RING_CHUNK_ROWS * row_size(ring->samples));
}

/* Position 0 is the oldest row. */
static inline struct row *ring_at(const struct ring *ring, size_t position)
{
	size_t slot = ring->oldest + position;

	return ring_slot(ring, slot < ring->capacity ? slot : slot - ring->capacity);
}

static inline void ring_drop_oldest(struct ring *ring)
{
	ring->oldest = ring->oldest + 1 < ring->capacity ? ring->oldest + 1 : 0;
	ring->count--;
}

/* Needs a free slot. The samples follow `row`. */
static inline void ring_insert(struct ring *ring, const struct row *row)
{
	size_t position = ring->count++;

	if (row->end_ns >= ring->newest_end_ns)
		ring->newest_end_ns = row->end_ns;
	else
		for (; position && ring_at(ring, position - 1)->end_ns > row->end_ns; position--)
			memcpy(ring_at(ring, position), ring_at(ring, position - 1),
			       row_size(ring->samples));
	/* A copy of constant size is inlined. */
	if (ring->samples)
		memcpy(ring_at(ring, position), row, row_size(ring->samples));
	else
		*ring_at(ring, position) = *row;
}

/* Adds at most `most` slots and returns how many: none without memory. */
size_t ring_grow(struct ring *ring, size_t most);

void ring_free(struct ring *ring);
