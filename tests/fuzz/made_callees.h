/* SPDX-License-Identifier: MIT */
#pragma once

#include "plan/callee.h"

/* Functions to compile expressions for: without types, in C, in Go and in Go's assembly. */

#define MADE_CALLEES 4

/* Free it with callee_free(). */
struct callee made_callee(size_t index);

extern const char made_tracepoint_format[];
