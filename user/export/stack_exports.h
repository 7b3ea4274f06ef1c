/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdio.h>

#include "analysis/stack_profile.h"

/*
 * Formats that hold the stack samples of one capture, from which `profile` was built. Each returns
 * 0 or a negative errno, and may leave a failed write to ferror().
 */
int pprof_export_stacks(FILE *to, const struct capture *capture,
			const struct stack_profile *profile);
int folded_export_stacks(FILE *to, const struct capture *capture,
			 const struct stack_profile *profile);
int callgrind_export_stacks(FILE *to, const struct capture *capture,
			    const struct stack_profile *profile);
