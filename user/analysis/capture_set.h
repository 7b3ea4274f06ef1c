/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/reader.h"

/* Names as `report -f` takes them: a label, or [FILE:] and a name, a symbol or a glob. */
struct name_patterns {
	VEC(const char *) patterns;
};

/*
 * The captures of one report. Their clocks, pids and iterations are unrelated, so a view that reads
 * rows takes one capture at a time, and adds up by each function's `merged_index`.
 */
struct capture_set {
	struct capture *captures;
	size_t count;
	/*
	 * The selected functions, matched on file name and function name, with their books,
	 * statistics and sample columns added up. It has no rows, and borrows from `captures`.
	 */
	struct capture merged;
	/* By `set_index`, selected or not. They replace the labels that the captures came with. */
	VEC(char *) labels;
};

/* `merged` is empty until capture_set_merge(). The caller closes `set`, after failure too. */
int capture_set_open(struct capture_set *set, char *const *paths, size_t count, struct error *err);
/* `is_selected` is by `set_index`, or NULL for every function. */
int capture_set_merge(struct capture_set *set, const bool *is_selected, struct error *err);
void capture_set_close(struct capture_set *set);

/* What a function of one of the captures was merged into, or NULL if it is not selected. */
static inline const struct captured_function *
merged_function(const struct capture_set *set, const struct captured_function *function)
{
	return function->merged_index == NOT_SELECTED
		       ? NULL
		       : &set->merged.functions.items[function->merged_index];
}
