// SPDX-License-Identifier: MIT
#include "analysis/comparison.h"

#include <math.h>
#include <string.h>

#include "analysis/bins.h"
#include "analysis/profile.h"
#include "base/cleanup.h"
#include "base/sorted.h"
#include "base/text.h"
#include "capture/budget.h"

/* The typical call and the mean share the chance of a false alarm. */
#define TESTS_PER_FUNCTION 2

/* The sightings of one function. */
struct group {
	const struct sighting *items;
	size_t count;
};

/* What one side's captures say of one function. */
struct evidence {
	VEC(struct run) typical;
	VEC(struct run) mean;
	double timed;
	double untimed;
	double cost_in_rows_ns; /* summed over the timed calls */
	double dearest_probe_ns;
};

static double log_of_bucket(const struct distribution *wall, unsigned int bucket)
{
	double middle = bucket_middle(bucket);

	return log(fmax(fmin(fmax(middle, (double)wall->min), (double)wall->max), 1));
}

static struct run typical_run(const struct distribution *wall)
{
	double sum = 0;
	double squares = 0;
	uint64_t count;

	for (unsigned int bucket = 0; (count = distribution_next_bucket(wall, &bucket)); bucket++) {
		double value = log_of_bucket(wall, bucket);

		sum += (double)count * value;
		squares += (double)count * value * value;
	}
	return run_of_logs(sum, squares, wall->count);
}

static struct run mean_run(const struct distribution *wall)
{
	double mean = fmax(distribution_mean(wall), 1);

	return (struct run){
		.log_value = log(mean),
		.log_variance =
			pow(distribution_stdev(wall) / mean, 2) / fmax((double)wall->count - 1, 1),
		.values = wall->count,
	};
}

static void note_conditions(const struct captured_function *function, struct evidence *evidence,
			    bool *caveats)
{
	const struct call_statistics *statistics = &function->statistics;
	const struct probe_cost *cost = &function->facts.cost;
	double timed = (double)statistics->wall.count;

	evidence->timed += timed;
	evidence->untimed += (double)statistics->calls - timed + (double)function->facts.calls_lost;
	evidence->cost_in_rows_ns += timed * own_cost_ns(function);
	evidence->dearest_probe_ns = fmax(evidence->dearest_probe_ns, (double)cost->per_call_ns);
	caveats[CAVEAT_RETAINED_ONLY] |= !function_covers_all_calls(function);
	caveats[CAVEAT_PAUSED] |= function_was_paused(function);
	caveats[CAVEAT_NEAR_COST] |= is_near_probe_cost(function);
}

/* Calls chosen by their duration say nothing of a change in it. */
static void note_filters(struct group group, bool *caveats)
{
	const char *where = group.items->function->where;
	bool filtered = false;
	bool alike = where;

	for (const struct sighting *at = group.items; at < group.items + group.count; at++) {
		filtered |= at->function->calls_filtered > 0;
		alike &= text_same(at->function->where, where) && !at->capture->slower_than_ns;
	}
	caveats[CAVEAT_FILTERED] = filtered && !alike;
	caveats[CAVEAT_SAME_FILTER] = filtered && alike;
}

/* Each capture is one run, in which functions of one name are pooled. */
static int gather(struct group group, struct evidence sides[SIDE_COUNT], bool *caveats)
{
	for (size_t next = 0; next < group.count;) {
		auto_cleanup(distribution_free) struct distribution wall = { 0 };
		const struct sighting *first = &group.items[next];
		struct evidence *evidence = &sides[first->side];

		caveats[CAVEAT_DISTURBED] |= first->capture->has_branches;
		for (; next < group.count && group.items[next].capture == first->capture; next++) {
			const struct captured_function *function = group.items[next].function;

			caveats[CAVEAT_POOLED] |= function != first->function;
			caveats[CAVEAT_METHODS_DIFFER] |= !text_same(
				function->facts.returns, group.items[0].function->facts.returns);
			caveats[CAVEAT_NOTES_DIFFER] |= !text_same(
				function->facts.note, group.items[0].function->facts.note);
			note_conditions(function, evidence, caveats);
			if (distribution_merge(&wall, &function->statistics.wall))
				return -ENOMEM;
		}
		if (wall.count && (vec_push(&evidence->typical, typical_run(&wall)) ||
				   vec_push(&evidence->mean, mean_run(&wall))))
			return -ENOMEM;
	}
	return 0;
}

/* Calibration uses an empty function, so it cannot say exactly how two methods differ here. */
static double probe_bias_ns(const struct evidence *base, const struct evidence *new,
			    bool methods_differ)
{
	double gap = fabs(base->cost_in_rows_ns / base->timed - new->cost_in_rows_ns / new->timed);

	return methods_differ ? fmax(gap, fmax(base->dearest_probe_ns, new->dearest_probe_ns))
			      : gap;
}

#define runs_of(vec) ((struct runs){ (vec).items, (vec).count })

static void measure(struct compared_function *function, const struct evidence sides[SIDE_COUNT],
		    size_t tests)
{
	const struct evidence *base = &sides[SIDE_BASE], *new = &sides[SIDE_NEW];
	bool *caveats = function->caveats;
	double bias_ns = probe_bias_ns(base, new, caveats[CAVEAT_METHODS_DIFFER]);

	function->typical = change_between(runs_of(base->typical), runs_of(new->typical), tests);
	function->mean = change_between(runs_of(base->mean), runs_of(new->mean), tests);
	change_allow_for(&function->typical, bias_ns);
	change_allow_for(&function->mean, bias_ns);
	caveats[CAVEAT_COSTS_DIFFER] =
		!caveats[CAVEAT_METHODS_DIFFER] &&
		100 * bias_ns >= MIN_CHANGE_PERCENT * function->typical.before;
	caveats[CAVEAT_FEW_CALLS] = isnan(function->typical.low_percent);
	caveats[CAVEAT_ONE_CAPTURE] = !function->typical.noise_is_measured;
	for (int side = 0; side < SIDE_COUNT; side++)
		caveats[CAVEAT_MANY_UNTIMED] |=
			100 * sides[side].untimed >
			MAX_UNTIMED_PERCENT * (sides[side].timed + sides[side].untimed);
	caveats[CAVEAT_SOME_UNTIMED] =
		!caveats[CAVEAT_MANY_UNTIMED] && base->untimed + new->untimed > 0;
}

static void judge(struct compared_function *function)
{
	enum verdict typical = change_verdict(&function->typical);
	enum verdict mean = change_verdict(&function->mean);
	bool *caveats = function->caveats;

	if (caveats[CAVEAT_DISTURBED] || caveats[CAVEAT_FILTERED] || caveats[CAVEAT_MANY_UNTIMED])
		return;
	/* A few stalls move the mean of one capture too easily. */
	caveats[CAVEAT_MEAN_DECIDES] =
		function->mean.noise_is_measured && mean <= VERDICT_FASTER && mean < typical;
	function->verdict = caveats[CAVEAT_MEAN_DECIDES] ? mean : typical;
	if (function->verdict == VERDICT_NO_CHANGE && caveats[CAVEAT_NEAR_COST])
		function->verdict = VERDICT_CANNOT_TELL;
}

static int compare_group(struct comparison *comparison, struct group group, size_t tests)
{
	const struct sighting *newest = &group.items[group.count - 1];
	struct evidence sides[SIDE_COUNT] = { 0 };
	struct compared_function function = {
		.name = newest->name,
		.file = newest->function->facts.file,
		.typical = CHANGE_UNKNOWN,
		.mean = CHANGE_UNKNOWN,
		.verdict = VERDICT_CANNOT_TELL,
	};
	int status = gather(group, sides, function.caveats);

	note_filters(group, function.caveats);
	for (int side = 0; side < SIDE_COUNT; side++) {
		function.calls[side] = (uint64_t)fmin(sides[side].timed, (double)INT64_MAX);
		function.captures[side] = sides[side].mean.count;
		function.caveats[CAVEAT_NO_CALLS] |= !function.captures[side];
	}
	if (!status && !function.caveats[CAVEAT_NO_CALLS]) {
		measure(&function, sides, tests);
		judge(&function);
	}
	for (int side = 0; side < SIDE_COUNT; side++) {
		vec_free(&sides[side].typical);
		vec_free(&sides[side].mean);
	}
	return status ?: vec_push(&comparison->functions, function);
}

static struct group group_at(const struct matching *matching, size_t first)
{
	return (struct group){ &matching->sightings.items[first],
			       matching_group_size(matching, first) };
}

static bool is_on_both_sides(struct group group)
{
	return group.items[0].side != group.items[group.count - 1].side;
}

static bool was_called(struct group group)
{
	for (size_t i = 0; i < group.count; i++)
		if (function_was_entered(group.items[i].function))
			return true;
	return false;
}

static int compare_rank(const void *left, const void *right)
{
	const struct compared_function *a = left, *b = right;
	double size_a = fmax(fabs(deciding_change(a)->percent), 0);
	double size_b = fmax(fabs(deciding_change(b)->percent), 0);

	if (a->verdict != b->verdict)
		return (int)a->verdict - (int)b->verdict;
	return size_a != size_b ? THREE_WAY(size_b, size_a) : strcmp(a->name, b->name);
}

static void note_captures(const struct side_captures sides[SIDE_COUNT],
			  struct comparison *comparison)
{
	for (int side = 0; side < SIDE_COUNT; side++) {
		comparison->captures[side] = sides[side].count;
		for (size_t i = 0; i < sides[side].count; i++) {
			const struct capture *capture = &sides[side].items[i];

			comparison->has_blind_intervals |= capture->blind_interval_count > 0;
			comparison->has_pauses |= capture_paused_count(capture) > 0;
			comparison->hosts_differ |= !text_same(capture->host, sides->items->host);
		}
	}
}

int comparison_build(const struct side_captures sides[SIDE_COUNT], struct comparison *comparison)
{
	const struct matching *matching = &comparison->matching;
	auto_vec VEC(struct group) called = { 0 };
	struct group group;
	int status;

	*comparison = (struct comparison){ 0 };
	note_captures(sides, comparison);
	status = matching_build(sides, &comparison->matching);
	for (size_t first = 0; !status && first < matching->sightings.count; first += group.count) {
		group = group_at(matching, first);
		if (!is_on_both_sides(group))
			status = vec_push(
				&comparison->unmatched,
				(struct unmatched_function){ group.items->name,
							     group.items->function->facts.file,
							     group.items->side });
		else if (was_called(group))
			status = vec_push(&called, group);
		else
			comparison->never_called++;
	}
	for (size_t i = 0; !status && i < called.count; i++)
		status = compare_group(comparison, called.items[i],
				       TESTS_PER_FUNCTION * called.count);
	vec_sort(&comparison->functions, compare_rank);
	return status;
}

void comparison_free(struct comparison *comparison)
{
	matching_free(&comparison->matching);
	vec_free(&comparison->functions);
	vec_free(&comparison->unmatched);
}
