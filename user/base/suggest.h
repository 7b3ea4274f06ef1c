/* SPDX-License-Identifier: MIT */
#pragma once

#include <stddef.h>

#define MAX_SUGGESTIONS 5

/* The names nearest to one that was not found. Set `wanted`, and leave the rest zero. */
struct suggestions {
	const char *wanted;
	struct {
		char *name;
		size_t distance;
	} best[MAX_SUGGESTIONS];
	size_t count;
};

/* Copies the name if it is among the nearest so far. */
void suggestions_offer(struct suggestions *suggestions, const char *name);

/* `a, b or c`, for the caller to free; NULL if there are none. */
char *suggestions_text(const struct suggestions *suggestions);
void suggestions_free(struct suggestions *suggestions);
