/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdio.h>

#include "analysis/comparison.h"
#include "analysis/edge_change.h"
#include "output/phrase.h"

/* Both leave a failed write in the stream's error indicator. */
void diff_print_text(FILE *to, const struct comparison *comparison);
/* 0 or -ENOMEM */
int diff_print_json(FILE *to, const struct comparison *comparison, const struct edge_change *edges);

/* `+12.5%`; "-" for NAN. */
struct quantity format_change(double percent);

/* `-1.0% to +2.5%`, or "-" if it has none. */
struct phrase change_interval_text(const struct change *change);
/* A new reference, or NULL when memory runs out. */
json_t *change_interval_json(const struct change *change);
