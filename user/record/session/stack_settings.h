/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdint.h>

#define SAMPLE_HZ_DEFAULT 99
#define SAMPLE_HZ_MAX UINT64_MAX /* the most that is allowed */

enum unwind_method {
	UNWIND_AUTO,
	UNWIND_FP,
	UNWIND_DWARF,
	UNWIND_METHODS,
};

static inline const char *unwind_method_name(enum unwind_method method)
{
	return method == UNWIND_FP ? "fp" : method == UNWIND_DWARF ? "dwarf" : "auto";
}
