// SPDX-License-Identifier: MIT
#include "base/intmap.h"

#include <errno.h>
#include <stdlib.h>

#include "base/hash.h"

struct intmap_slot {
	uint64_t key;
	uint64_t value;
	bool used;
};

static struct intmap_slot *slot_for(const struct intmap *map, uint64_t key)
{
	size_t mask = map->capacity - 1;
	size_t at = ((key ^ (key >> 32)) * HASH_MULTIPLIER >> 32) & mask;

	while (map->slots[at].used && map->slots[at].key != key)
		at = (at + 1) & mask;
	return &map->slots[at];
}

static int grow(struct intmap *map)
{
	struct intmap grown = { .count = map->count };

	grown.capacity = map->capacity ? map->capacity * 2 : 16;
	grown.slots = calloc(grown.capacity, sizeof(*grown.slots));
	if (!grown.slots)
		return -ENOMEM;
	for (size_t i = 0; i < map->capacity; i++)
		if (map->slots[i].used)
			*slot_for(&grown, map->slots[i].key) = map->slots[i];
	free(map->slots);
	*map = grown;
	return 0;
}

int intmap_put(struct intmap *map, uint64_t key, uint64_t value)
{
	struct intmap_slot *slot;

	if (map->count * 4 >= map->capacity * 3 && grow(map))
		return -ENOMEM;
	slot = slot_for(map, key);
	map->count += !slot->used;
	*slot = (struct intmap_slot){ .key = key, .value = value, .used = true };
	return 0;
}

bool intmap_get(const struct intmap *map, uint64_t key, uint64_t *value)
{
	const struct intmap_slot *slot = map->count ? slot_for(map, key) : NULL;

	if (!slot || !slot->used)
		return false;
	if (value)
		*value = slot->value;
	return true;
}

void intmap_free(struct intmap *map)
{
	free(map->slots);
	*map = (struct intmap){ 0 };
}
