/* SPDX-License-Identifier: MIT */
#pragma once

#include "analysis/capture_set.h"
#include "analysis/coverage.h"
#include "analysis/profile.h"
#include "export/page.h"

/* The marks that the table puts after a row, and the notes explain. */
#define MARK_NEAR_COST "!"
#define MARK_PARTIAL "*"

extern const char *const figure_titles[FIGURE_COUNT];

/* The parts of a report for people, in the order that they are printed. */
void text_print_header(const struct page *page, const struct capture *capture);
/* A line for each capture. */
void text_print_headers(const struct page *page, const struct capture_set *set);
void text_print_table(const struct page *page, const struct profile *profile, size_t most_rows);
void text_print_notes(const struct page *page, const struct profile *profile);
void text_print_details(const struct page *page, const struct profile *profile);

/*
 * How every other view ends: whether it covers all calls or only retained rows, and what was lost,
 * filtered, left open or unread. `capture` is a set's `merged`. Returns 0 or -ENOMEM.
 */
int text_print_coverage(const struct page *page, const struct capture *capture, enum basis basis);
