/* SPDX-License-Identifier: MIT */
#pragma once

#include "analysis/matching.h"
#include "stat/saved.h"

/* What `diff` makes of results of `uprof stat`. */

struct compared_measure {
	const struct saved_measure *measure; /* as on the base side */
	struct change change;
	enum verdict verdict;
	const char *note; /* why there is no verdict, or NULL */
};

struct compared_command {
	const char *names[SIDE_COUNT];
	bool has_failed; /* on either side; it then has no measures */
	VEC(struct compared_measure) measures;
};

typedef VEC(struct saved_result) saved_list;

struct difference {
	saved_list results[SIDE_COUNT];
	VEC(struct compared_command) commands;
	text_list unmatched[SIDE_COUNT];
	bool by_result; /* each result gave one value, as both sides have several */
	bool conditions_differ;
};

/* `difference` starts as zeroes, and the caller frees it after failure too. */
int difference_add(struct difference *difference, enum diff_side side, const char *path,
		   struct error *err);
int difference_compare(struct difference *difference, struct error *err);
void difference_free(struct difference *difference);

/* The measure that gives the command its verdict, or NULL if it has none. */
const struct compared_measure *deciding_measure(const struct compared_command *command);

void difference_print_text(FILE *to, const struct difference *difference);
int difference_print_json(FILE *to, const struct difference *difference);
