/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "base/units.h"

/* What a sentence gives a name, in characters. */
#define NAME_WIDTH 48

/* A bounded piece of text, built in steps or returned by value. */
struct phrase {
	char text[2048];
};

PRINTF_LIKE(2, 3) void phrase_add(struct phrase *phrase, const char *format, ...);

/* Escaped, with the middle left out if it has more than `most` characters. */
struct phrase phrase_name(const char *name, int most);

/* Both give "-" for NAN. */
struct quantity format_figure(double ns);
struct quantity format_share(double part, double whole);

/* With one decimal, and never rounded to all or nothing. */
struct quantity format_fine_share(double part, double whole);

/* `1 call`, `1,200 calls`. */
struct phrase phrase_count(uint64_t count, const char *noun);

/* The first `most` names of any number. Set that, and leave the rest zero. */
struct name_list {
	size_t most;
	size_t count;
	struct phrase shown;
};

/* Returns whether it is among those shown, in which case more may be added to `shown`. */
bool name_list_add(struct name_list *list, const char *name);
/* `a, b and 3 more`. */
struct phrase name_list_text(const struct name_list *list);
