/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdio.h>

#include "analysis/capture_set.h"
#include "analysis/profile.h"

/* Returns 0 or -ENOMEM; a failed write is left in the stream's error indicator. */
int json_print_report(FILE *to, const struct capture_set *set, const struct profile *profile,
		      struct json_t *stacks /* or NULL */);
