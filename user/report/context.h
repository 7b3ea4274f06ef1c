/* SPDX-License-Identifier: MIT */
#pragma once

#include "analysis/capture_set.h"
#include "analysis/coverage.h"
#include "output/page.h"

/* What every view says of its captures: where they came from, and what its figures cover. */

void context_print_header(const struct page *page, const struct capture *capture);
/* A line for each capture. */
void context_print_headers(const struct page *page, const struct capture_set *set);
/* Whether the figures cover all calls or only retained rows. */
void context_print_basis(const struct page *page, const struct capture *capture, enum basis basis);
/* How a view ends: its basis and its gaps. `capture` is a set's `merged`. Returns 0 or -ENOMEM. */
int context_print_coverage(const struct page *page, const struct capture *capture,
			   enum basis basis);

/*
 * Opens a view's object with `capture`, `captures` and `coverage`. A comma must come next. Returns
 * 0 or -ENOMEM.
 */
int context_print_json(FILE *to, const struct capture_set *set, enum basis basis);
