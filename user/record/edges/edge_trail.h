/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MARK_FAN 64
#define MAX_EDGES (MARK_FAN * MARK_FAN * MARK_FAN)

/* A set of ids as a tree of bitmaps, which sorts and drops duplicates at once. Zeroes are empty. */
struct edge_marks {
	uint64_t top;
	uint64_t middle[MARK_FAN];
	uint64_t leaves[MARK_FAN * MARK_FAN];
	uint32_t ids[MAX_EDGES]; /* of the last edge_trail_since() */
};

struct trail_step {
	int64_t time;
	uint32_t id;
};

/*
 * The edges that one thread has taken, each with the last time that it did, by any clock that does
 * not fall and starts above 0. All zeroes is an empty one.
 */
struct edge_trail {
	struct trail_step *steps; /* oldest first; only a full trail is rid of repeats */
	uint32_t count;
	uint32_t capacity;
	int64_t forgotten_until; /* an edge that was taken by then may be missing */
};

/* False if there is none to be had. `marks` is scratch, here and below. */
bool edge_trail_make_room(struct edge_trail *trail, struct edge_marks *marks);

static inline void edge_trail_add(struct edge_trail *trail, struct edge_marks *marks, uint32_t id,
				  int64_t time)
{
	if (trail->count < trail->capacity || edge_trail_make_room(trail, marks))
		trail->steps[trail->count++] = (struct trail_step){ time, id };
	else
		trail->forgotten_until = time;
}

/* Puts those taken at or after `time` in marks->ids, rising, and returns their number. */
size_t edge_trail_since(const struct edge_trail *trail, struct edge_marks *marks, int64_t time);

void edge_trail_free(struct edge_trail *trail);
