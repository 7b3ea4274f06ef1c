/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdio.h>

#include "analysis/stack_profile.h"

/* A failed write sets the stream's error indicator, and not `err`. */

/* One page that needs nothing else. Its size does not grow with the number of rows. `stacks` may be
 * NULL. */
int html_export(FILE *to, const struct capture *capture, const struct stack_profile *stacks,
		struct error *err);
