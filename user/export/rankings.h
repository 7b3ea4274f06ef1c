/* SPDX-License-Identifier: MIT */
#pragma once

#include "analysis/groups.h"
#include "analysis/slowest.h"
#include "export/page.h"

/* The views --slowest and --by. Each returns 0 or -ENOMEM. */
int text_print_slowest(const struct page *page, const struct slowest *slowest);
int text_print_groups(const struct page *page, const struct grouping *grouping);
int json_print_slowest(FILE *to, const struct slowest *slowest);
int json_print_groups(FILE *to, const struct grouping *grouping);
