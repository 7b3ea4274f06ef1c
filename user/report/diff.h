/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdio.h>

#include "analysis/comparison.h"
#include "analysis/edge_change.h"
#include "base/units.h"

/* Both leave a failed write in the stream's error indicator. */
void diff_print_text(FILE *to, const struct comparison *comparison);
/* 0 or -ENOMEM */
int diff_print_json(FILE *to, const struct comparison *comparison, const struct edge_change *edges);

/* `+12.5%`; "-" for NAN. */
struct quantity format_change(double percent);
