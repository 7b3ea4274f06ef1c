/* SPDX-License-Identifier: MIT */
#pragma once

#include <jansson.h>

#include "analysis/included_cost.h"
#include "output/page.h"

/* A cell of the `probes` column. */
struct quantity format_included_cost(const struct included_cost *cost);

/* What the `probes` cells of a table need explained. All zeroes is nothing. */
struct cost_marks {
	bool has_cost;
	bool has_more;
	bool has_doubt;
};

bool cost_may_be_more(const struct included_cost *cost);
void cost_marks_add(struct cost_marks *marks, const struct included_cost *cost);
void cost_marks_print(const struct page *page, const struct cost_marks *marks);

/* A new reference, or NULL when memory runs out. */
json_t *included_cost_json(const struct included_cost *cost);
