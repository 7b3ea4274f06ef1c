/* SPDX-License-Identifier: MIT */
#pragma once

#include "analysis/capture_set.h"
#include "analysis/stack_profile.h"
#include "output/page.h"

struct stack_listing {
	size_t most_rows;		  /* in each table of text */
	bool is_brief;			  /* one table, as a part of another report */
	const struct name_patterns *only; /* or NULL */
};

bool stack_listing_has(const struct stack_listing *listing,
		       const struct sampled_function *function);

/* These return 0 or -ENOMEM. */
int stacks_print_text(const struct page *page, const struct stack_profile *profile,
		      const struct stack_listing *listing);
int stacks_print_json(FILE *to, const struct capture_set *set, const struct stack_profile *profile,
		      const struct stack_listing *listing);

/* What a profile covers, without its functions. NULL without memory. */
struct json_t *stack_facts_json(const struct stack_profile *profile);
