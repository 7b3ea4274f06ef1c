// SPDX-License-Identifier: MIT
#include "capture/ring.h"

#include <sys/param.h>

#define FIRST_ROWS 4

size_t ring_grow(struct ring *ring, size_t most)
{
	size_t last = ring->capacity / RING_CHUNK_ROWS;
	size_t held = ring->capacity % RING_CHUNK_ROWS;
	size_t added = MIN(MAX(ring->capacity, FIRST_ROWS), RING_CHUNK_ROWS - held);
	char *chunk;

	added = MIN(added, most);
	if (!added || vec_reserve(&ring->chunks, last + 1))
		return 0;
	chunk = realloc(held ? ring->chunks.items[last] : NULL,
			(held + added) * row_size(ring->samples));
	if (!chunk)
		return 0;
	ring->chunks.items[last] = chunk;
	ring->chunks.count = last + 1;
	ring->capacity += added;
	return added;
}

void ring_free(struct ring *ring)
{
	for (size_t i = 0; i < ring->chunks.count; i++)
		free(ring->chunks.items[i]);
	vec_free(&ring->chunks);
}
