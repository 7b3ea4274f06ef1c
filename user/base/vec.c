// SPDX-License-Identifier: MIT
#include "base/vec.h"

#include <string.h>

int vec_grow(void *items_pointer, size_t *capacity, size_t wanted, size_t item_size)
{
	size_t grown = *capacity ? *capacity * 2 : 4;
	void *items;

	if (wanted <= *capacity)
		return 0;
	if (grown < wanted)
		grown = wanted;
	memcpy(&items, items_pointer, sizeof(items));
	items = reallocarray(items, grown, item_size);
	if (!items)
		return -ENOMEM;
	memcpy(items_pointer, &items, sizeof(items));
	*capacity = grown;
	return 0;
}

void vec_release(void *vec)
{
	void *items;

	memcpy(&items, vec, sizeof(items));
	free(items);
}
