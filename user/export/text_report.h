/* SPDX-License-Identifier: MIT */
#pragma once

#include "analysis/capture_set.h"
#include "analysis/coverage.h"
#include "analysis/profile.h"
#include "export/page.h"

/* The marks that the table puts after a row, and the notes explain. */
#define MARK_NEAR_COST "!"
#define MARK_PARTIAL "*"
#define MARK_RANK_IN_DOUBT "?"
#define MARK_MORE_COST "+"

extern const char *const figure_titles[FIGURE_COUNT];

/* The parts of a report for people, in the order that they are printed. */
void text_print_header(const struct page *page, const struct capture *capture);
/* A line for each capture. */
void text_print_headers(const struct page *page, const struct capture_set *set);
void text_print_table(const struct page *page, const struct profile *profile, size_t most_rows);
void text_print_notes(const struct page *page, const struct profile *profile);
/* The capture's observerErrors, which the notes include. */
void text_print_errors(const struct page *page, const struct capture *capture);
void text_print_details(const struct page *page, const struct profile *profile);

/*
 * How every other view ends: whether it covers all calls or only retained rows, and what was lost,
 * filtered, left open or unread. `capture` is a set's `merged`. Returns 0 or -ENOMEM.
 */
int text_print_coverage(const struct page *page, const struct capture *capture, enum basis basis);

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
void text_print_cost_marks(const struct page *page, const struct cost_marks *marks);
