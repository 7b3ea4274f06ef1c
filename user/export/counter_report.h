/* SPDX-License-Identifier: MIT */
#pragma once

#include <jansson.h>

#include "analysis/profile.h"
#include "export/page.h"

/* A table of the counters of the profile's first `rows` functions, if they have any. */
void text_print_counters(const struct page *page, const struct profile *profile, size_t rows);

/* A new reference, or NULL when memory runs out. */
json_t *json_counters(const struct captured_function *function);
