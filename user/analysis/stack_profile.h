/* SPDX-License-Identifier: MIT */
#pragma once

#include "analysis/stack_within.h"
#include "base/numbering.h"

/* Stack samples by function and by call path, added up over captures. */

/* All zeroes asks for every sample. */
struct stack_query {
	/* For messages: the pattern by which a capture_set has selected the functions. */
	const char *within;
	int64_t slower_than_ns;
	bool splits_inlined; /* inlined functions are frames of their own */
};

/* Each sample stands for one period of its capture's rate, so `ns` is an estimate. */
struct sampled_time {
	uint64_t samples;
	double ns;
};

/* Matched on file name and function name. Strings that it lacks are empty. */
struct sampled_function {
	const char *name;
	const char *symbol;
	const char *file;
	const char *build_id;
	uint64_t address; /* of its entry, in the first capture that has it */
	enum code_kind kind;
	struct sampled_time self;
	struct sampled_time total; /* a sample counts once, however deep the recursion */
};

struct sampled_path {
	uint32_t function;
	uint32_t parent; /* lower than the path's own index */
	uint32_t first_child;
	uint32_t next_sibling;
	bool is_recursive; /* its function is further out on the path too */
	bool lacks_callers;
	bool lacks_room;
	struct sampled_time self;
	struct sampled_time total;
};

struct sampled_loss {
	const char *cause;
	uint64_t samples;
};

struct stack_profile {
	struct stack_query query;
	VEC(struct stack_data) captures; /* their totals are those that the query asks for */
	size_t captures_without_stacks;
	VEC(struct sampled_function) functions;
	VEC(struct sampled_path) paths; /* the first is STACK_ROOT, which has no function */

	uint64_t samples_taken; /* before the query */
	uint64_t samples_whole;
	uint64_t samples_not_kept; /* some of their frames */
	uint64_t samples_lost;
	VEC(struct sampled_loss) losses;
	VEC(const char *) warnings;
	struct within_coverage within;
	/* NULL and 0 where captures differ. */
	const char *event;
	uint64_t frequency_hz;
	/* In any of them. */
	bool excludes_kernel;
	bool includes_probes;

	struct numbering function_identities;
	struct intmap path_by_parent_and_function;
};

/* Fails if no capture has stack samples. Free the profile either way. */
int stack_profile_build(struct stack_profile *profile, const struct capture *captures, size_t count,
			const struct stack_query *query, struct error *err);
void stack_profile_free(struct stack_profile *profile);

bool any_capture_has_stacks(const struct capture *captures, size_t count);

static inline struct sampled_time stack_profile_time(const struct stack_profile *profile)
{
	return profile->paths.items[STACK_ROOT].total;
}

/* The path after `at`, depth first; start from the root, and stop on coming back to it. */
uint32_t sampled_path_next(const struct stack_profile *profile, uint32_t at);

enum stack_order {
	BY_SELF,
	BY_TOTAL,
};

/* Every function, most time first, in an array for the caller to free; NULL without memory. */
const struct sampled_function **stack_profile_rank(const struct stack_profile *profile,
						   enum stack_order order);
