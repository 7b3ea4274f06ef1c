/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/*
 * Each writes one line, starting "uprof: ", to stderr. Control codes in the text are escaped, so
 * names from a target may be passed as they are. A terminal gets as many lines as it takes to keep
 * the words whole.
 */
PRINTF_LIKE(1, 2) void log_status(const char *format, ...);
PRINTF_LIKE(1, 2) void log_warning(const char *format, ...);

/* The same, but always one line. The first is for quoted text, and for lines that scripts read. */
PRINTF_LIKE(1, 2) void log_verbatim(const char *format, ...);
PRINTF_LIKE(1, 2) void log_debug(const char *format, ...);

/* Draws a line that the next one overwrites, escaped and cut to the terminal's width. Only for
 * terminals. */
PRINTF_LIKE(1, 2) void log_live(const char *format, ...);
void log_clear_live(void);

void log_set_verbose(bool verbose);

/* While quiet, status lines and warnings are only for -v. */
void log_set_quiet(bool quiet);
