/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdio.h>

#include "analysis/comparison.h"

/* Both leave a failed write in the stream's error indicator. */
void diff_print_text(FILE *to, const struct comparison *comparison);
int diff_print_json(FILE *to, const struct comparison *comparison); /* 0 or -ENOMEM */
