/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdio.h>

#include "base/units.h"
#include "stat/result.h"

enum figure_unit {
	UNIT_NS,
	UNIT_BYTES,
	UNIT_COUNT,
};

/* "-" for NAN. */
struct quantity format_in_unit(double value, enum figure_unit unit);

/* Returns 0, or -ENOMEM if a figure had to be left out. */
int stat_print_text(FILE *to, const struct stat_result *result);

/* Logs each command that failed, with the end of its error output. Returns how many did. */
size_t stat_log_failures(const struct stat_result *result);

/* Returns 0 or -ENOMEM; a failed write is left in the stream's error indicator. */
int stat_print_json(FILE *to, const struct stat_result *result);
