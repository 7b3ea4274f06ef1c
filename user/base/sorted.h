/* SPDX-License-Identifier: MIT */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Sorting, and searching arrays of structures that are in order of one uint64_t member. */

#define THREE_WAY(a, b) (((a) > (b)) - ((a) < (b)))

/* The index of the first item whose `member` is at least `key`, or `count`. */
#define sorted_lower_bound(items, count, member, key) \
	sorted_search(items, count, sizeof((items)[0]), offsetof(typeof((items)[0]), member), key)

/* The last item whose `member` is at most `key`, or NULL. */
#define sorted_floor(items, count, member, key)                                               \
	({                                                                                    \
		size_t above = (key) == UINT64_MAX                                            \
				       ? (count)                                              \
				       : sorted_lower_bound(items, count, member, (key) + 1); \
		above ? &(items)[above - 1] : NULL;                                           \
	})

/* qsort() must not be given the NULL of an empty VEC. */
#define vec_sort(vec, compare)                                                               \
	do {                                                                                 \
		if ((vec)->items)                                                            \
			qsort((vec)->items, (vec)->count, sizeof((vec)->items[0]), compare); \
	} while (0)

static inline size_t sorted_search(const void *items, size_t count, size_t item_size,
				   size_t key_offset, uint64_t key)
{
	size_t low = 0;

	while (items && low < count) {
		size_t middle = low + (count - low) / 2;

		if (*(const uint64_t *)((const char *)items + middle * item_size + key_offset) <
		    key)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}
