/* SPDX-License-Identifier: MIT */
#pragma once

#include "analysis/edge_change.h"
#include "analysis/edge_contrast.h"
#include "export/page.h"

/* The view --edges, and the edges of `diff`. Those that return int give 0 or -ENOMEM. */

struct edge_report {
	const struct capture_set *captures;
	const struct edge_set *set;
	const contrast_list *contrasts;
};

/* `top` bounds each table; 0 for the default. */
int text_print_edges(const struct page *page, const struct edge_report *report, size_t top);
int json_print_edges(FILE *to, const struct edge_report *report);

/* Prints nothing if neither side has edges. */
void text_print_edge_change(const struct page *page, const struct edge_change *change);
/* A new reference, or NULL when memory runs out. It is null unless both sides have edges. */
json_t *edge_change_json(const struct edge_change *change);
