/* SPDX-License-Identifier: MIT */
#pragma once

#include "stat/difference.h"

/* Whether any of the paths is a result of `uprof stat`. */
bool diff_has_stat_results(const text_list paths[SIDE_COUNT]);

/* Compares and prints them. Returns an exit status, or a negative errno. */
int diff_stat_results(const text_list paths[SIDE_COUNT], double fail_over_percent, bool json,
		      struct error *err);
