// SPDX-License-Identifier: MIT

/* The pacing of a budget, against simulated workloads and a clock of our own. */

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include "base/clock.h"
#include "record/governor/armed_time.h"
#include "record/governor/pacing.h"

#include <cmocka.h>

#define TICK_NS (50 * NS_PER_US)
#define TICKS_PER_SECOND (NS_PER_SECOND / TICK_NS)
#define BUDGET 0.02
#define REMOVAL_NS 0.05e6

/* What a function's probes would cost at this time if it were armed, in cores. */
typedef double demand(size_t function, int64_t now_ns);

struct outcome {
	double worst_share; /* of any second, by our own sums */
	double mean_share;
	size_t pauses[2]; /* of function 0, and of all the others */
	bool is_given_up;
	double wanted_ns; /* by function 0; this and its estimate stand for calls */
	double estimate_ns;
	double margin_ns;
};

struct world {
	struct pacing pacing;
	int64_t latency_ns;
	int64_t gone_ns; /* when the probes that were last cut stop costing */
	struct outcome outcome;

	/* Of function 0. */
	struct armed_time time;
	double seen_ns;
	int64_t armed_ns;
};

static void obey(struct world *world, demand *wanted, int64_t now_ns)
{
	pacing_step(&world->pacing, now_ns, now_ns < world->gone_ns);
	for (size_t i = 0; i < world->pacing.paces.count; i++) {
		struct pace *pace = &world->pacing.paces.items[i];

		if (pace->order == ORDER_PAUSE) {
			world->outcome.pauses[i > 0]++;
			world->time.rate_at_pause = pace->instant_rate;
			pacing_enter(&world->pacing, pace, PACE_DRAINING, now_ns);
		} else if (pace->order == ORDER_CUT) {
			pacing_enter(&world->pacing, pace, PACE_CUT, now_ns);
			pace->unbooked_ns += pace->removal_ns;
			world->gone_ns = now_ns + world->latency_ns;
		} else if (pace->order == ORDER_RESUME) {
			if (!i)
				armed_time_add_sample(&world->time, wanted(0, now_ns), 0,
						      pace->pause_weight_ns);
			pacing_enter(&world->pacing, pace, PACE_ARMED, now_ns);
		}
	}
}

static double spend(struct world *world, demand *wanted, int64_t now_ns)
{
	double total_ns = 0;

	for (size_t i = 0; i < world->pacing.paces.count; i++) {
		struct pace *pace = &world->pacing.paces.items[i];
		double cost_ns = wanted(i, now_ns) * TICK_NS;

		if (!i && pace->state == PACE_ARMED) {
			world->seen_ns += cost_ns;
			world->armed_ns += TICK_NS;
		}
		world->outcome.wanted_ns += i ? 0 : cost_ns;
		if (pace->state == PACE_CUT && now_ns >= pace->state_since_ns + world->latency_ns)
			continue;
		pace->unbooked_ns += cost_ns;
		total_ns += cost_ns;
	}
	return total_ns;
}

static struct outcome simulate(demand *wanted, size_t functions, double cores, int64_t latency_ns,
			       int seconds)
{
	struct world world = {
		.pacing = { .share = BUDGET, .cores = cores, .latency_ns = 1e6, .random = { 7 } },
		.latency_ns = latency_ns,
	};
	const struct pace fresh = { .removal_ns = REMOVAL_NS,
				    .removes_slowly = latency_ns > 50 * NS_PER_MS };
	double *ticks = calloc(TICKS_PER_SECOND, sizeof(*ticks)), second_ns = 0, unstepped_ns = 0;
	int64_t length_ns = seconds * NS_PER_SECOND;
	struct outcome *outcome = &world.outcome;
	struct missed_calls missed;

	assert_int_equal(vec_reserve(&world.pacing.ranking, functions), 0);
	for (size_t i = 0; i < functions; i++)
		assert_int_equal(vec_push(&world.pacing.paces, fresh), 0);
	for (int64_t now_ns = TICK_NS; ticks && now_ns <= length_ns; now_ns += TICK_NS) {
		double *tick = &ticks[now_ns / TICK_NS % TICKS_PER_SECOND];

		second_ns -= *tick;
		*tick = spend(&world, wanted, now_ns);
		second_ns += *tick;
		unstepped_ns += *tick;
		outcome->mean_share += *tick / cores / (double)length_ns;
		outcome->worst_share =
			fmax(outcome->worst_share, second_ns / cores / NS_PER_SECOND);
		if (unstepped_ns >= world.pacing.step_after_ns ||
		    now_ns >= world.pacing.step_at_ns) {
			unstepped_ns = 0;
			obey(&world, wanted, now_ns);
		}
	}
	missed = armed_time_estimate(&world.time, (uint64_t)world.seen_ns, world.armed_ns,
				     length_ns - world.armed_ns);
	outcome->estimate_ns = world.seen_ns + missed.calls;
	outcome->margin_ns = missed.margin;
	vec_for_each(pace, &world.pacing.paces)
		outcome->is_given_up |= pace->is_given_up;
	free(ticks);
	vec_free(&world.pacing.paces);
	vec_free(&world.pacing.ranking);
	return *outcome;
}

/* The others take a fifth of the budget between ten of them. */
static double one_flat_out(size_t function, int64_t now_ns)
{
	(void)now_ns;
	return function ? BUDGET / 50 : 0.9;
}

static double a_twentieth_each(size_t function, int64_t now_ns)
{
	(void)function;
	(void)now_ns;
	return 0.05;
}

static double two_thirds_of_the_budget(size_t function, int64_t now_ns)
{
	(void)function;
	(void)now_ns;
	return BUDGET * 2 / 3;
}

/* For 30 ms of each second, which is less than a pause. */
static double in_spikes(size_t function, int64_t now_ns)
{
	(void)function;
	return now_ns % NS_PER_SECOND < 30 * NS_PER_MS ? 0.9 : 0;
}

static void only_the_hot_function_is_paused(void **state)
{
	struct outcome outcome = simulate(one_flat_out, 11, 1, 200 * NS_PER_US, 20);

	(void)state;
	assert_true(outcome.worst_share <= BUDGET && outcome.mean_share > BUDGET / 3);
	assert_true(outcome.pauses[0] > 40 && !outcome.pauses[1] && !outcome.is_given_up);
	assert_true(fabs(outcome.estimate_ns / outcome.wanted_ns - 1) < 0.01);
}

static void many_warm_functions_share_the_budget(void **state)
{
	struct outcome outcome = simulate(a_twentieth_each, 18, 1, NS_PER_MS, 20);

	(void)state;
	assert_true(outcome.worst_share <= BUDGET && outcome.mean_share > BUDGET / 4);
	assert_true(outcome.pauses[0] > 2);
}

static void what_fits_is_never_paused(void **state)
{
	(void)state;
	assert_int_equal(simulate(two_thirds_of_the_budget, 1, 1, NS_PER_MS, 5).pauses[0], 0);
	assert_int_equal(simulate(a_twentieth_each, 1, 4, NS_PER_MS, 5).pauses[0], 0);
}

static void slow_removal_keeps_the_budget_or_breaks_it_once(void **state)
{
	struct outcome warm = simulate(a_twentieth_each, 1, 1, 150 * NS_PER_MS, 20);
	struct outcome hot = simulate(one_flat_out, 1, 1, 150 * NS_PER_MS, 20);

	(void)state;
	assert_true(warm.worst_share <= BUDGET && warm.pauses[0] > 3 && !warm.is_given_up);
	assert_true(hot.is_given_up && hot.pauses[0] == 1);
}

static void a_period_in_the_workload_hides_no_calls(void **state)
{
	struct outcome outcome = simulate(in_spikes, 1, 1, 200 * NS_PER_US, 600);

	(void)state;
	assert_true(outcome.worst_share <= BUDGET);
	assert_true(fabs(outcome.estimate_ns - outcome.wanted_ns) < outcome.margin_ns);
	assert_true(outcome.margin_ns < outcome.wanted_ns / 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_the_hot_function_is_paused),
		cmocka_unit_test(many_warm_functions_share_the_budget),
		cmocka_unit_test(what_fits_is_never_paused),
		cmocka_unit_test(slow_removal_keeps_the_budget_or_breaks_it_once),
		cmocka_unit_test(a_period_in_the_workload_hides_no_calls),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
