// SPDX-License-Identifier: MIT
#include "capture/slow_heap.h"

#include <string.h>

static void sink_first(struct row **rows, size_t count)
{
	struct row *moved = rows[0];
	size_t at = 0;

	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		if (child + 1 < count && row_wall_ns(rows[child + 1]) < row_wall_ns(rows[child]))
			child++;
		if (row_wall_ns(moved) <= row_wall_ns(rows[child]))
			break;
		rows[at] = rows[child];
	}
	rows[at] = moved;
}

static int append(struct slow_heap *heap, const struct row *row, size_t size)
{
	size_t at = heap->rows.count;
	struct row *copy;

	if (vec_reserve(&heap->rows, at + 1))
		return -ENOMEM;
	copy = malloc(size);
	if (!copy)
		return -ENOMEM;
	memcpy(copy, row, size);
	for (; at && row_wall_ns(heap->rows.items[(at - 1) / 2]) > row_wall_ns(row);
	     at = (at - 1) / 2)
		heap->rows.items[at] = heap->rows.items[(at - 1) / 2];
	heap->rows.items[at] = copy;
	heap->rows.count++;
	return 0;
}

int slow_heap_add(struct slow_heap *heap, size_t most, const struct row *row, size_t size)
{
	if (heap->rows.count == most) {
		memcpy(heap->rows.items[0], row, size);
		sink_first(heap->rows.items, most);
	} else if (append(heap, row, size)) {
		return -ENOMEM;
	}
	if (heap->rows.count == most) {
		int64_t fastest_ns = row_wall_ns(heap->rows.items[0]);

		heap->floor_ns = fastest_ns + (fastest_ns < INT64_MAX);
	}
	return 0;
}

void slow_heap_free(struct slow_heap *heap)
{
	for (size_t i = 0; i < heap->rows.count; i++)
		free(heap->rows.items[i]);
	vec_free(&heap->rows);
}
