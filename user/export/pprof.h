/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdio.h>

#include "analysis/call_tree.h"
#include "analysis/stack_profile.h"

/* Both return 0 or a negative errno, and may leave a failed write to ferror(). */

/* Self time by call path, less the probe's cost. A tree by thread labels its samples. */
int pprof_export(FILE *to, const struct capture *capture, const struct call_tree *tree,
		 struct error *err);
/* `profile` was built from `capture` alone. */
int pprof_export_stacks(FILE *to, const struct capture *capture,
			const struct stack_profile *profile);
