/* SPDX-License-Identifier: MIT */
#pragma once

#include "analysis/included_cost.h"

/* A median under this many times the probe's share of it is off by a tenth or more. */
#define TRUSTED_COST_MULTIPLE 10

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

bool is_near_probe_cost(const struct captured_function *function);

/* Calls that ended and paid for their probes: those seen, filtered and lost. */
static inline double probed_calls(const struct captured_function *function)
{
	return (double)function->calls_seen + (double)function->calls_filtered +
	       (double)function->facts.calls_lost;
}

/* Calls a second, filtered and lost ones too; estimated if paused, NAN if the window is empty. */
double call_rate(const struct capture *capture, const struct captured_function *function);

/* A capture's functions as reports list them: by total wall time, and those never entered last. */
struct profile {
	const struct capture *capture;
	const struct captured_function **functions;
	size_t count;
	size_t entered;
	struct included_cost *costs; /* in the capture's order; zeroes until they are found */
};

/* Borrows `capture`. Returns 0 or -ENOMEM. */
int profile_build(const struct capture *capture, struct profile *profile);
void profile_free(struct profile *profile);

/* Reads the rows of `captures`: the profile's own, or those that it was merged from. */
int profile_find_costs(struct profile *profile, const struct capture *captures, size_t count,
		       struct error *err);

static inline struct included_cost *profile_cost(const struct profile *profile, size_t rank)
{
	return &profile->costs[profile->functions[rank] - profile->capture->functions.items];
}
