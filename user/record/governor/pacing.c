// SPDX-License-Identifier: MIT
#include "record/governor/pacing.h"

#include <math.h>
#include <sys/param.h>

#include "base/clock.h"

/*
 * Levels, as shares of the cap. The pressure is what the last second has cost, plus what would
 * still be spent if every probe were ordered out now. What lies above the last level is for the
 * cheapest functions and for errors in the calibration.
 */
#define SURGE_LEVEL 0.5	  /* past this, whatever spends at SURGE_RATE times the cap is paused */
#define RESUME_LEVEL 0.75 /* a burst must fit under this */
#define TRIP_LEVEL 0.8	  /* past this, each further step pauses up to half of the spending */
#define HARD_LEVEL 0.9	  /* past this, only CHEAP_SHARE of the cap stays armed */
#define SURGE_RATE 2
#define CHEAP_SHARE 0.1
#define STEP_SHARE (1.0 / 32)
#define MAX_RESERVED 0.4
#define MEAN_LEVEL 0.6 /* what sampling aims at, so that most bursts find room */
#define BURST_SHARE 0.08
#define MAX_CREDIT 0.3
#define MAX_RISE 0.2

#define INSTANT_NS 1e6
#define SHORT_NS 50e6
#define LONG_NS 1e9
#define MIN_LATENCY_NS 0.2e6
#define MIN_MEAN_PAUSE_NS 20e6
#define LONGEST_PAUSE 4 /* times the mean */
#define CALM_NS (3 * NS_PER_SECOND)
#define IDLE_STEP_NS (100 * NS_PER_MS)
#define FIRST_DRAIN_STEP_NS (40 * NS_PER_US)
#define LONGEST_BURST_NS (100 * NS_PER_MS)
/* One or two can be bad luck with the scheduler. */
#define OVERRUNS_TO_GIVE_UP 2.5
#define OVERRUN_MEMORY 0.95
/* Each perf event takes a few grace periods to go, and they go one at a time. */
#define SLOW_LATENCY_NS 200e6
#define SLOW_STEP_NS (10 * NS_PER_MS)

static double cap_ns(const struct pacing *pacing)
{
	return pacing->share * pacing->cores * NS_PER_SECOND;
}

/* For a mean over about `span_ns`, how much of it a new interval replaces. */
static double blend(double interval_ns, double span_ns)
{
	return -expm1(-interval_ns / span_ns);
}

/* What it would spend in a second. */
static double weight_of(const struct pace *pace)
{
	return fmax(pace->short_rate, pace->long_rate) * NS_PER_SECOND;
}

static double book_spending(struct pacing *pacing, int64_t now_ns)
{
	double interval_ns = (double)MAX(now_ns - pacing->stepped_ns, 1), total_ns = 0;
	double instant = blend(interval_ns, INSTANT_NS), brief = blend(interval_ns, SHORT_NS);
	double lasting = blend(interval_ns, LONG_NS);

	pacing->stepped_ns = now_ns;
	vec_for_each(pace, &pacing->paces) {
		double spent_ns = pace->unbooked_ns, rate = spent_ns / interval_ns;

		pace->instant_rate += (rate - pace->instant_rate) * instant;
		pace->short_rate += (rate - pace->short_rate) * brief;
		pace->long_rate += (rate - pace->long_rate) * lasting;
		pace->credit_ns = fmin(pace->credit_ns + pacing->sampled_rate * interval_ns,
				       fmax(pace->allowance_ns, MAX_CREDIT * cap_ns(pacing))) -
				  spent_ns;
		pace->state_spent_ns += spent_ns;
		if (pace->state == PACE_CUT || pace->state == PACE_RESTORING)
			pace->unseen_ns += spent_ns;
		if (pace->state == PACE_ARMED && now_ns - pace->state_since_ns > CALM_NS)
			pace->is_sampled = false;
		pace->unbooked_ns = 0;
		pace->order = ORDER_NONE;
		total_ns += spent_ns;
	}
	pacing->instant_rate += (total_ns / interval_ns - pacing->instant_rate) * instant;
	return (double)last_second_add(&pacing->spent, now_ns, (int64_t)total_ns);
}

static double reserve_ns(const struct pacing *pacing)
{
	double removal_ns = 0, slow_ns = 0;

	vec_for_each(pace, &pacing->paces) {
		if (pace->removes_slowly)
			slow_ns += pace->instant_rate * SLOW_LATENCY_NS;
		/* Roughly: one that is not being hit will not have to be removed. */
		if (pace->state != PACE_CUT)
			removal_ns += fmin(pace->removal_ns, weight_of(pace));
	}
	/* Links are removed one after another, and the last goes on costing meanwhile. */
	return fmin(slow_ns + removal_ns + pacing->instant_rate * (pacing->latency_ns + removal_ns),
		    MAX_RESERVED * cap_ns(pacing));
}

static bool expects_cut(const struct pacing *pacing, double pressure_ns)
{
	double cap = cap_ns(pacing), while_cold_ns = 0;

	vec_for_each(pace, &pacing->paces)
		if (pace->state != PACE_CUT && !pace->removes_slowly)
			while_cold_ns += pace->instant_rate * pacing->cold_latency_ns;
	return while_cold_ns > CHEAP_SHARE * cap && pressure_ns + while_cold_ns > SURGE_LEVEL * cap;
}

static void share_out(struct pacing *pacing)
{
	double cap_rate = pacing->share * pacing->cores, left = MEAN_LEVEL * cap_rate;

	pacing->sampled_count = 0;
	vec_for_each(pace, &pacing->paces) {
		if (pace->is_sampled || pace->order == ORDER_PAUSE)
			pacing->sampled_count += !pace->is_given_up;
		else
			left -= pace->long_rate;
	}
	pacing->sampled_rate =
		fmax(left, CHEAP_SHARE * cap_rate) / (double)MAX(pacing->sampled_count, 1);
}

static int compare_weights(const void *left, const void *right)
{
	double a = weight_of(*(struct pace *const *)left),
	       b = weight_of(*(struct pace *const *)right);

	return (a < b) - (a > b);
}

/* Lists the armed ones in `ranking`, and returns their weight. */
static double list_armed(struct pacing *pacing, bool with_sampled)
{
	double weight = 0;

	pacing->ranking.count = 0;
	vec_for_each(pace, &pacing->paces) {
		if (pace->state != PACE_ARMED || pace->order || weight_of(pace) < 1 ||
		    (pace->is_sampled && !with_sampled))
			continue;
		pacing->ranking.items[pacing->ranking.count++] = pace;
		weight += weight_of(pace);
	}
	return weight;
}

static void pause_heaviest(struct pacing *pacing, double excess)
{
	if (excess <= 0)
		return;
	qsort(pacing->ranking.items, pacing->ranking.count, sizeof(struct pace *), compare_weights);
	for (size_t i = 0; i < pacing->ranking.count && excess > 0; i++) {
		pacing->ranking.items[i]->order = ORDER_PAUSE;
		excess -= weight_of(pacing->ranking.items[i]);
	}
}

static void relieve(struct pacing *pacing, double pressure_ns)
{
	double cap = cap_ns(pacing), weight;

	vec_for_each(pace, &pacing->paces)
		if (pace->state == PACE_ARMED && pace->is_sampled && pace->credit_ns <= 0)
			pace->order = ORDER_PAUSE;
	if (pressure_ns > SURGE_LEVEL * cap) {
		weight = list_armed(pacing, false);
		if (weight > SURGE_RATE * cap)
			pause_heaviest(pacing, weight - RESUME_LEVEL * cap);
	}
	pacing->trip_ns =
		fmax(fmin(pacing->trip_ns, pressure_ns + STEP_SHARE * cap), TRIP_LEVEL * cap);
	if (pressure_ns <= fmin(pacing->trip_ns, HARD_LEVEL * cap))
		return;
	pacing->trip_ns = pressure_ns + STEP_SHARE * cap;
	weight = list_armed(pacing, true);
	if (pressure_ns > HARD_LEVEL * cap)
		pause_heaviest(pacing, weight - CHEAP_SHARE * cap);
	else
		pause_heaviest(pacing, weight - fmax(weight / 2, MEAN_LEVEL * cap));
}

/* Exponential, so that no period in the workload can hide calls from the bursts. */
static void draw_wait(struct pacing *pacing, struct pace *pace, int64_t now_ns)
{
	double wait = fmin(-log1p(-erand48(pacing->random)), LONGEST_PAUSE);

	pace->resume_ns = now_ns + (int64_t)(wait * pace->mean_pause_ns);
	pace->pause_weight_ns += pace->mean_pause_ns;
}

static void size_burst(const struct pacing *pacing, struct pace *pace)
{
	double cap = cap_ns(pacing);
	double wanted_ns = fmax(BURST_SHARE * cap / sqrt((double)MAX(pacing->sampled_count, 1)),
				2 * pace->overhead_ns);

	pace->allowance_ns =
		fmax(fmin(wanted_ns, MEAN_LEVEL * cap - pace->overhead_ns), STEP_SHARE * cap / 2);
}

/* Once a cut is done, what it cost tells what the next will. */
static void learn_from_cut(struct pacing *pacing, struct pace *pace)
{
	double cap = cap_ns(pacing), unseen_ns = pace->unseen_ns;

	pace->unseen_ns = 0;
	pace->overhead_ns = fmin((pace->overhead_ns + unseen_ns) / 2, MEAN_LEVEL * cap);
	pace->overruns = pace->overruns * OVERRUN_MEMORY +
			 (fmax(unseen_ns, -pace->credit_ns) > RESUME_LEVEL * cap);
	pace->is_given_up |= pace->overruns >= (pace->removes_slowly ? 1 : OVERRUNS_TO_GIVE_UP);
	if (!pace->removes_slowly && pace->rate_at_pause > pacing->share) {
		double latency_ns = (pace->state_spent_ns - pace->removal_ns) / pace->rate_at_pause;

		pacing->latency_ns =
			fmax(fmax(latency_ns, MIN_LATENCY_NS), pacing->latency_ns * 0.75);
	}
	size_burst(pacing, pace);
}

/* Returns the room that it takes. */
static double try_resuming(struct pacing *pacing, struct pace *pace, double room_ns, int64_t now_ns)
{
	double need_ns;

	size_burst(pacing, pace);
	need_ns = pace->allowance_ns + pace->overhead_ns;
	if (need_ns > room_ns) {
		draw_wait(pacing, pace, now_ns);
		return 0;
	}
	pace->order = ORDER_RESUME;
	return need_ns;
}

/* Bursts under way have first claim, and so has whatever is rising among the others. */
static double room_for_bursts(const struct pacing *pacing, double pressure_ns)
{
	double cap = cap_ns(pacing), promised_ns = 0, rise_ns = 0;

	vec_for_each(pace, &pacing->paces) {
		if (!pace->is_sampled)
			rise_ns += weight_of(pace) - pace->long_rate * NS_PER_SECOND;
		else if (pace->state == PACE_ARMED || pace->state == PACE_RESTORING)
			promised_ns += fmin(fmax(pace->credit_ns, 0), pace->allowance_ns);
	}
	return RESUME_LEVEL * cap - pressure_ns - promised_ns - fmin(rise_ns, MAX_RISE * cap);
}

static void tend_paused(struct pacing *pacing, double pressure_ns, bool is_removing, int64_t now_ns)
{
	double cap = cap_ns(pacing), room_ns = room_for_bursts(pacing, pressure_ns);

	vec_for_each(pace, &pacing->paces) {
		bool is_spent = pace->state_spent_ns > pace->allowance_ns + pace->removal_ns ||
				pressure_ns > HARD_LEVEL * cap;

		if (pace->state == PACE_ARMED)
			continue;
		if (pace->state == PACE_CUT && !is_removing && pace->unseen_ns > 0)
			learn_from_cut(pacing, pace);
		if (pace->state != PACE_CUT &&
		    (is_spent || (pace->state == PACE_DRAINING && !pace->has_open_calls)))
			pace->order = ORDER_CUT;
		else if (pace->state != PACE_RESTORING && now_ns >= pace->resume_ns &&
			 !pace->is_given_up && !is_removing)
			room_ns -= try_resuming(pacing, pace, room_ns, now_ns);
	}
}

static void plan_next_step(struct pacing *pacing, int64_t now_ns)
{
	double step_ns = STEP_SHARE * cap_ns(pacing);

	pacing->step_after_ns = step_ns;
	pacing->step_at_ns = now_ns + IDLE_STEP_NS;
	vec_for_each(pace, &pacing->paces) {
		int64_t at_ns = MAX(pace->resume_ns, now_ns + 2 * NS_PER_MS);

		if (pace->order == ORDER_PAUSE || pace->order == ORDER_CUT)
			at_ns = now_ns + FIRST_DRAIN_STEP_NS;
		else if (pace->state == PACE_DRAINING)
			at_ns = MIN(at_ns, now_ns + MAX(now_ns - pace->state_since_ns,
							FIRST_DRAIN_STEP_NS));
		else if (pacing_unmetered_rate(pace))
			at_ns = now_ns + SLOW_STEP_NS;
		else if (pace->state != PACE_CUT || pace->is_given_up)
			at_ns = INT64_MAX;
		pacing->step_at_ns = MIN(pacing->step_at_ns, at_ns);
		if (pace->state == PACE_ARMED && pace->is_sampled)
			pacing->step_after_ns =
				fmin(pacing->step_after_ns, fmax(pace->credit_ns, step_ns / 4));
	}
}

void pacing_step(struct pacing *pacing, int64_t now_ns, bool is_removing)
{
	double spent_ns = book_spending(pacing, now_ns);
	double pressure_ns = spent_ns + reserve_ns(pacing);

	pacing->worst_share = fmax(pacing->worst_share, spent_ns / (pacing->cores * NS_PER_SECOND));
	relieve(pacing, pressure_ns);
	share_out(pacing);
	tend_paused(pacing, pressure_ns, is_removing, now_ns);
	plan_next_step(pacing, now_ns);
	pacing->expects_cut = expects_cut(pacing, pressure_ns);
}

static void begin_pause(struct pacing *pacing, struct pace *pace, int64_t now_ns)
{
	size_burst(pacing, pace);
	pace->is_sampled = true;
	pace->rate_at_pause = pace->instant_rate;
	pace->mean_pause_ns = fmax((pace->allowance_ns + pace->overhead_ns) / pacing->sampled_rate,
				   MIN_MEAN_PAUSE_NS);
	pace->pause_weight_ns = 0;
	draw_wait(pacing, pace, now_ns);
}

void pacing_enter(struct pacing *pacing, struct pace *pace, enum pace_state state, int64_t now_ns)
{
	if (state == PACE_DRAINING)
		begin_pause(pacing, pace, now_ns);
	if (state == PACE_CUT && pace->state == PACE_RESTORING)
		draw_wait(pacing, pace, now_ns);
	if (state == PACE_ARMED || state == PACE_RESTORING)
		pace->credit_ns = pace->allowance_ns;
	pace->order = ORDER_NONE;
	pace->state = state;
	pace->state_since_ns = now_ns;
	pace->state_spent_ns = 0;
}

int64_t pacing_burst_ns(const struct pace *pace)
{
	return (int64_t)fmin(pace->allowance_ns / pace->rate_at_pause, LONGEST_BURST_NS);
}

double pacing_unmetered_rate(const struct pace *pace)
{
	bool is_going = pace->state == PACE_CUT && (pace->unseen_ns > 0 || !pace->state_spent_ns);

	return is_going && pace->removes_slowly ? pace->rate_at_pause : 0;
}
