/* SPDX-License-Identifier: MIT */
#pragma once

#include "analysis/groups.h"
#include "analysis/slowest.h"
#include "output/page.h"

/* The views --slowest and --by. Each returns 0 or -ENOMEM. */
int slowest_print_text(const struct page *page, const struct slowest *slowest);
int groups_print_text(const struct page *page, const struct grouping *grouping);
int slowest_print_json(FILE *to, const struct slowest *slowest);
int groups_print_json(FILE *to, const struct grouping *grouping);
