/* SPDX-License-Identifier: MIT */
#pragma once

#include <errno.h>
#include <stddef.h>
#include <stdlib.h>

/* A growable array. All zeroes is an empty one; growing it moves its items. */
#define VEC(type)                \
	struct {                 \
		type *items;     \
		size_t count;    \
		size_t capacity; \
	}

int vec_grow(void *items_pointer, size_t *capacity, size_t wanted, size_t item_size);

/* Both evaluate to 0 or -ENOMEM. */
#define vec_reserve(vec, wanted) \
	vec_grow(&(vec)->items, &(vec)->capacity, wanted, sizeof(typeof((vec)->items[0])))

#define vec_push(vec, ...)                                                      \
	({                                                                      \
		typeof(vec) pushed_to = (vec);                                  \
		int push_status = vec_reserve(pushed_to, pushed_to->count + 1); \
		if (!push_status) {                                             \
			pushed_to->items[pushed_to->count] = (__VA_ARGS__);     \
			pushed_to->count++;                                     \
		}                                                               \
		push_status;                                                    \
	})

/* `item` is declared as a pointer to each item in turn. */
#define vec_for_each(item, vec)                            \
	for (typeof((vec)->items[0]) *item = (vec)->items; \
	     item && item < (vec)->items + (vec)->count; item++)

#define vec_free(vec)                \
	do {                         \
		free((vec)->items);  \
		(vec)->items = NULL; \
		(vec)->count = 0;    \
		(vec)->capacity = 0; \
	} while (0)

/* Frees the items of a VEC that leaves scope. */
#define auto_vec __attribute__((cleanup(vec_release)))
void vec_release(void *vec);
