/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdio.h>

#include "analysis/call_tree.h"
#include "analysis/stack_profile.h"

/* A failed write sets the stream's error indicator, and not `err`. */

/* Self time by call path, less the probe's cost. */
int callgrind_export(FILE *to, const struct capture *capture, const struct call_tree *tree,
		     struct error *err);
/* `profile` was built from `capture` alone. */
int callgrind_export_stacks(FILE *to, const struct capture *capture,
			    const struct stack_profile *profile, struct error *err);
