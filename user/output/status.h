/* SPDX-License-Identifier: MIT */
#pragma once

#include "base/error.h"

/* As log_status(), but a terminal gets as many lines as it takes to keep the words whole. */
PRINTF_LIKE(1, 2) void status_wrapped(const char *format, ...);
