/* SPDX-License-Identifier: MIT */
#pragma once

#include "analysis/capture_set.h"
#include "analysis/stack_profile.h"
#include "cli/options.h"
#include "output/page.h"

/* What `report`, `export` and the summary share for showing stack samples. */

/* Rows of an option table, for settings that hold a struct stack_query at offset `at`. */
// clang-format off
#define STACK_QUERY_OPTIONS(at) \
	{ "within", 0, "FUNCTION", "only the samples taken in this timed function's calls", \
	  option_string, (at) + offsetof(struct stack_query, within) }, \
	{ "slower-than", 0, "TIME", "with --within, only in the calls that took longer", \
	  option_duration_ns, (at) + offsetof(struct stack_query, slower_than_ns) }, \
	{ "inlined", 0, NULL, "show inlined functions apart from their callers", \
	  option_bool, (at) + offsetof(struct stack_query, splits_inlined) }
// clang-format on

static inline bool stack_query_is_given(const struct stack_query *query)
{
	return query->within || query->slower_than_ns || query->splits_inlined;
}

/* What is wrong with the options, or NULL. */
const char *stack_query_problem(const struct stack_query *query);

/* Opens the set, and merges the functions that the query is within. */
int stack_query_open(struct capture_set *set, char *const *paths, size_t count,
		     const struct stack_query *query, struct error *err);

struct stack_view {
	bool is_asked;
	struct stack_query query;
	uint64_t top; /* 0 for the default */
};

static inline bool stack_view_is_asked(const struct stack_view *view)
{
	return view->is_asked || view->top || stack_query_is_given(&view->query);
}

int stack_view_print(const struct capture_set *set, const struct stack_view *view,
		     const struct name_patterns *only, bool json, struct error *err);

/* The part of a plain report or a summary. Prints nothing if there are no stack samples. */
int stack_view_print_brief(const struct page *page, const struct capture *captures, size_t count,
			   const struct capture *merged, struct error *err);

/* The same for JSON: a new reference, which is left NULL if there are no stack samples. */
int stack_view_facts(const struct capture_set *set, struct json_t **facts, struct error *err);

/* Whether the captures were sampled, and timed no function. */
bool captures_have_only_stacks(const struct capture *captures, size_t count);
