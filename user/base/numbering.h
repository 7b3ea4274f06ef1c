/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* Numbers distinct texts from 0, in the order that they come. All zeroes is an empty one. */
struct numbering {
	struct json_t *numbers;
	size_t count;
};

/*
 * The number of `text`, which is copied; if it is new, that is `count` as it was. `text` may be the
 * NULL of a failed allocation. Negative when memory runs out.
 */
ssize_t numbering_add(struct numbering *numbering, const char *text);
/* Negative if it has no number. */
ssize_t numbering_find(const struct numbering *numbering, const char *text);
void numbering_free(struct numbering *numbering);
