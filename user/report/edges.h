/* SPDX-License-Identifier: MIT */
#pragma once

#include "analysis/edge_change.h"
#include "analysis/edge_contrast.h"
#include "output/page.h"

/* The view --edges, and the edges of `diff`. Those that return int give 0 or -ENOMEM. */

struct edge_report {
	const struct capture_set *captures;
	const struct edge_set *set;
	const contrast_list *contrasts;
};

/* `top` bounds each table; 0 for the default. */
int edges_print_text(const struct page *page, const struct edge_report *report, size_t top);
int edges_print_json(FILE *to, const struct edge_report *report);

/* Prints nothing if neither side has edges. */
void edges_print_change(const struct page *page, const struct edge_change *change);
/* A new reference, or NULL when memory runs out. It is null unless both sides have edges. */
json_t *edge_change_json(const struct edge_change *change);
