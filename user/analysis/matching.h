/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/reader.h"

/* Finds the same function in captures of different builds. */

enum diff_side {
	SIDE_BASE,
	SIDE_NEW,
	SIDE_COUNT,
};

struct side_captures {
	const struct capture *items;
	size_t count;
};

/* One function of one capture. */
struct sighting {
	const struct capture *capture;
	const struct captured_function *function;
	enum diff_side side;
	char *name; /* its label, less all that a rebuild may change */
	char *file_key;
	char *key;
};

struct matching {
	/* Those of one function are together, by side and then by capture. */
	VEC(struct sighting) sightings;
	/* If a file was taken for one of another name on the other side, their paths. */
	const char *renamed[SIDE_COUNT];
};

/* A file's name without its folder or a library's version. NULL if memory runs out. */
char *stable_file_name(const char *path);

/* Borrows the captures. Returns 0 or -ENOMEM; the caller frees `matching` either way. */
int matching_build(const struct side_captures sides[SIDE_COUNT], struct matching *matching);
void matching_free(struct matching *matching);

/* How many sightings, from `first` on, are of one function. */
size_t matching_group_size(const struct matching *matching, size_t first);
