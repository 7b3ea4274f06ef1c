/* SPDX-License-Identifier: MIT */
#pragma once

#include "analysis/figures.h"
#include "analysis/included_cost.h"

/* A median under this many times the probe's share of it is off by a tenth or more. */
#define TRUSTED_COST_MULTIPLE 10

bool is_near_probe_cost(const struct captured_function *function);

static inline bool function_was_entered(const struct captured_function *function)
{
	return function->calls_seen || function->calls_filtered || function->calls_open ||
	       function->facts.calls_lost;
}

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
