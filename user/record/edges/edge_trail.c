// SPDX-License-Identifier: MIT
#include "record/edges/edge_trail.h"

#include <stdlib.h>
#include <string.h>

#define FIRST_STEPS 256
#define MAX_STEPS (1U << 17)

/* Returns whether it is new. */
static inline bool mark(struct edge_marks *marks, uint32_t id)
{
	uint32_t leaf = id / MARK_FAN;
	uint64_t bit = 1ULL << id % MARK_FAN;

	if (marks->leaves[leaf] & bit)
		return false;
	marks->leaves[leaf] |= bit;
	marks->middle[leaf / MARK_FAN] |= 1ULL << leaf % MARK_FAN;
	marks->top |= 1ULL << leaf / MARK_FAN;
	return true;
}

static inline uint32_t take_lowest_bit(uint64_t *word)
{
	uint32_t bit = __builtin_ctzll(*word);

	*word &= *word - 1;
	return bit;
}

/* Moves them to `ids`. */
static size_t take_marks(struct edge_marks *marks)
{
	size_t count = 0;

	while (marks->top) {
		uint32_t middle = take_lowest_bit(&marks->top);

		while (marks->middle[middle]) {
			uint32_t leaf = middle * MARK_FAN + take_lowest_bit(&marks->middle[middle]);

			while (marks->leaves[leaf])
				marks->ids[count++] =
					leaf * MARK_FAN + take_lowest_bit(&marks->leaves[leaf]);
		}
	}
	return count;
}

static void drop_oldest(struct edge_trail *trail, uint32_t count)
{
	trail->count -= count;
	memmove(trail->steps, trail->steps + count, trail->count * sizeof(*trail->steps));
}

static void drop_repeats(struct edge_trail *trail, struct edge_marks *marks)
{
	uint32_t first_kept = trail->count;

	for (uint32_t i = trail->count; i-- > 0;)
		if (mark(marks, trail->steps[i].id))
			trail->steps[--first_kept] = trail->steps[i];
	take_marks(marks);
	drop_oldest(trail, first_kept);
}

static bool grow(struct edge_trail *trail)
{
	uint32_t capacity = trail->capacity ? 2 * trail->capacity : FIRST_STEPS;
	struct trail_step *steps =
		capacity <= MAX_STEPS ? realloc(trail->steps, capacity * sizeof(*steps)) : NULL;

	if (steps) {
		trail->steps = steps;
		trail->capacity = capacity;
	}
	return steps;
}

bool edge_trail_make_room(struct edge_trail *trail, struct edge_marks *marks)
{
	if (!trail->capacity)
		return grow(trail);
	drop_repeats(trail, marks);
	if (trail->count <= trail->capacity / 4 || grow(trail) ||
	    trail->count <= trail->capacity / 2)
		return true;

	uint32_t excess = trail->count - trail->capacity / 2;

	if (trail->forgotten_until < trail->steps[excess - 1].time)
		trail->forgotten_until = trail->steps[excess - 1].time;
	drop_oldest(trail, excess);
	return true;
}

size_t edge_trail_since(const struct edge_trail *trail, struct edge_marks *marks, int64_t time)
{
	for (uint32_t i = trail->count; i > 0 && trail->steps[i - 1].time >= time; i--)
		mark(marks, trail->steps[i - 1].id);
	return take_marks(marks);
}

void edge_trail_free(struct edge_trail *trail)
{
	free(trail->steps);
	*trail = (struct edge_trail){ 0 };
}
