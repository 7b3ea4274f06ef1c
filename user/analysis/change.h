/* SPDX-License-Identifier: MIT */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The statistics of comparing two sets of runs of any positive quantity, where less is better. */

/* The chance of any wrong "slower" or "faster" in a whole comparison. */
#define FALSE_ALARM_PERCENT 5
/* A smaller change is never called slower or faster. */
#define MIN_CHANGE_PERCENT 1
/* "No change" means within this much, either way. */
#define NO_CHANGE_PERCENT 5
/* Stands in for run-to-run noise where one run cannot show it. */
#define ASSUMED_NOISE_PERCENT 25
/* A side of one run needs this many values in it. */
#define MIN_VALUES_ALONE 5

struct run {
	double log_value;
	double log_variance; /* what the run's own scatter leaves uncertain in `log_value` */
	uint64_t values;     /* how many it summarises */
};

/* From the sum of its values' logarithms, and that of their squares. */
struct run run_of_logs(double sum, double squares, uint64_t values);

struct runs {
	const struct run *items;
	size_t count; /* at least 1 */
};

enum verdict {
	VERDICT_SLOWER,
	VERDICT_FASTER,
	VERDICT_CANNOT_TELL,
	VERDICT_NO_CHANGE,
	VERDICT_COUNT,
};

struct change {
	double before; /* the geometric mean of a side's runs */
	double after;
	double percent;
	double low_percent; /* both NAN if there is too little to give an interval */
	double high_percent;
	bool noise_is_measured; /* if not, the interval has no known confidence */
};

#define CHANGE_UNKNOWN ((struct change){ NAN, NAN, NAN, NAN, NAN, false })

/* The intervals of all `tests` changes hold together, but for FALSE_ALARM_PERCENT of the time. */
struct change change_between(struct runs before, struct runs after, size_t tests);

/* Widens the interval for an error of up to `bias` either way in the figure after. */
void change_allow_for(struct change *change, double bias);

enum verdict change_verdict(const struct change *change);
const char *verdict_name(enum verdict verdict);

/* The value that Student's t passes, in either direction, with this chance. */
double student_critical(double chance, uint64_t degrees);
