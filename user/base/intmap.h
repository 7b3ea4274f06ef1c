/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A hash table from any 64-bit key to a 64-bit value. All zeroes is an empty one. */
struct intmap {
	struct intmap_slot *slots;
	size_t count;
	size_t capacity;
};

/* Adds or replaces. Returns 0 or -ENOMEM. */
int intmap_put(struct intmap *map, uint64_t key, uint64_t value);

/* `value` may be NULL. */
bool intmap_get(const struct intmap *map, uint64_t key, uint64_t *value);

void intmap_free(struct intmap *map);
