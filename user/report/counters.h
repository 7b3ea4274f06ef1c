/* SPDX-License-Identifier: MIT */
#pragma once

#include <jansson.h>

#include "analysis/profile.h"
#include "output/page.h"

/* A table of the counters of the profile's first `rows` functions, if they have any. */
void counters_print_text(const struct page *page, const struct profile *profile, size_t rows);

/* A new reference, or NULL when memory runs out. */
json_t *counters_json(const struct captured_function *function);
