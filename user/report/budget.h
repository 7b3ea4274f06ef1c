/* SPDX-License-Identifier: MIT */
#pragma once

#include <jansson.h>

#include "analysis/profile.h"
#include "output/page.h"

/* What reports say of a budget. Without one they print nothing, and give null. */

/* A table of the functions that were paused, with their counts and totals scaled up. */
void budget_print_estimates(const struct page *page, const struct profile *profile,
			    size_t most_rows);
/* The same as sentences, where a table would not line up. */
void budget_print_estimate_lines(const struct page *page, const struct profile *profile);
void budget_print_notes(const struct page *page, const struct profile *profile);

json_t *budget_json(const struct capture *capture);
json_t *budget_estimate_json(const struct captured_function *function);
