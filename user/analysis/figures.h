/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/reader.h"

/* The figures that views give of some calls' times. */

enum figure {
	FIGURE_TOTAL,
	FIGURE_MEAN,
	FIGURE_STDEV,
	FIGURE_MIN,
	FIGURE_P50,
	FIGURE_P90,
	FIGURE_P99,
	FIGURE_P999,
	FIGURE_MAX,
	FIGURE_COUNT,
};

/* In nanoseconds; NAN if the distribution is empty. */
double figure_of(const struct distribution *distribution, enum figure figure);

/* Where the time of the calls with a known CPU time went, in nanoseconds. */
struct time_split {
	double whole;
	double cpu;
	double runqueue;
	double blocked;
	double other;
};

struct time_split time_split_of(const struct call_statistics *statistics);

/* Parts that the row does not know are NAN. */
struct time_split time_split_of_call(const struct capture *capture, const struct row *row);
