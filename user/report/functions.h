/* SPDX-License-Identifier: MIT */
#pragma once

#include "analysis/capture_set.h"
#include "analysis/profile.h"
#include "output/page.h"

/* The default view. Its parts for people, in the order that they are printed: */
void functions_print_table(const struct page *page, const struct profile *profile,
			   size_t most_rows);
void functions_print_notes(const struct page *page, const struct profile *profile);
void functions_print_details(const struct page *page, const struct profile *profile);

/* Returns 0 or -ENOMEM; a failed write is left in the stream's error indicator. */
int functions_print_json(FILE *to, const struct capture_set *set, const struct profile *profile,
			 struct json_t *stacks /* or NULL */);
