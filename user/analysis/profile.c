// SPDX-License-Identifier: MIT
#include "analysis/profile.h"

#include <math.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "capture/budget.h"

bool is_near_probe_cost(const struct captured_function *function)
{
	return figure_of(&function->statistics.wall, FIGURE_P50) <
	       TRUSTED_COST_MULTIPLE * own_cost_ns(function);
}

double call_rate(const struct capture *capture, const struct captured_function *function)
{
	int64_t window_ns = function_window_ns(capture, function);
	double calls = probed_calls(function) * function_scale(function);

	return window_ns ? calls * NS_PER_SECOND / (double)window_ns : NAN;
}

static double estimated_total(const struct captured_function *function)
{
	return (double)function->statistics.wall.total * function_scale(function);
}

static int compare_rank(const void *left_pointer, const void *right_pointer)
{
	const struct captured_function *left =
		*(const struct captured_function *const *)left_pointer;
	const struct captured_function *right =
		*(const struct captured_function *const *)right_pointer;

	if (function_was_entered(left) != function_was_entered(right))
		return function_was_entered(left) ? -1 : 1;
	if (estimated_total(left) != estimated_total(right))
		return estimated_total(left) > estimated_total(right) ? -1 : 1;
	if (left->statistics.wall.total != right->statistics.wall.total)
		return left->statistics.wall.total > right->statistics.wall.total ? -1 : 1;
	return strcmp(left->label, right->label);
}

int profile_build(const struct capture *capture, struct profile *profile)
{
	const size_t item_size = sizeof(const struct captured_function *);

	*profile = (struct profile){ .capture = capture };
	profile->functions = calloc(capture->functions.count + 1, item_size);
	profile->costs = calloc(capture->functions.count + 1, sizeof(*profile->costs));
	if (!profile->functions || !profile->costs)
		return -ENOMEM;
	for (size_t i = 0; i < capture->functions.count; i++) {
		const struct captured_function *function = &capture->functions.items[i];

		profile->functions[profile->count++] = function;
		profile->entered += function_was_entered(function);
	}
	qsort(profile->functions, profile->count, item_size, compare_rank);
	return 0;
}

void profile_free(struct profile *profile)
{
	free(profile->functions);
	free(profile->costs);
	*profile = (struct profile){ 0 };
}

/* `context` is the capture, if the profile is of that one and not of a merged one. */
static int choose_function(void *context, const struct captured_function *function,
			   const struct stored_row *row __attribute__((unused)), size_t *account)
{
	const struct capture *alone = context;

	if (alone)
		*account = function - alone->functions.items;
	else if (function->merged_index != NOT_SELECTED)
		*account = function->merged_index;
	return 0;
}

/* On the scale that the ranking has. */
static void judge_rank(const struct captured_function *function, struct included_cost *cost,
		       double *best_below)
{
	struct included_cost scaled = *cost;

	scaled.known_ns *= function_scale(function);
	scaled.most_ns *= function_scale(function);
	cost_judge_rank(&scaled, estimated_total(function), best_below);
	cost->is_rank_in_doubt = scaled.is_rank_in_doubt;
}

int profile_find_costs(struct profile *profile, const struct capture *captures, size_t count,
		       struct error *err)
{
	auto_cleanup(cost_ledger_free) struct cost_ledger ledger = { 0 };
	void *alone = captures == profile->capture ? (void *)captures : NULL;
	double best_below = -INFINITY;
	int status = 0;

	for (size_t i = 0; i < profile->count; i++)
		if (cost_ledger_open(&ledger, 0))
			return fail_no_memory(err);
	for (size_t i = 0; i < count && !status; i++)
		if (capture_is_calibrated(&captures[i]))
			status =
				cost_ledger_add(&ledger, &captures[i], choose_function, alone, err);
	for (size_t rank = profile->entered; !status && rank--;) {
		const struct captured_function *function = profile->functions[rank];
		const struct distribution *wall = &function->statistics.wall;
		struct included_cost *cost = profile_cost(profile, rank);

		*cost = cost_ledger_settle(&ledger, cost - profile->costs,
					   own_cost_ns(function) * (double)wall->count,
					   (double)wall->total);
		judge_rank(function, cost, &best_below);
	}
	return status;
}
