// SPDX-License-Identifier: MIT
#include "analysis/loops.h"

#include <string.h>
#include <sys/param.h>

static int fail_without_turns(const struct capture_set *set, struct error *err)
{
	for (size_t i = 0; i < set->count; i++)
		vec_for_each(function, &set->captures[i].functions)
			if (opens_turns(function))
				return fail(
					err, -ENOENT,
					"no iteration is retained, as %s has no row; record for longer, or with a looser filter",
					function->label);
	return fail(err, -ENOENT,
		    "no iterations were recorded; record with --step FUNCTION or --cycle FUNCTION");
}

int loops_find_turns(struct loops *loops, const struct capture_set *set, struct error *err)
{
	size_t found = 0;

	*loops = (struct loops){ .set = set };
	if (vec_reserve(&loops->captures, set->count))
		return fail_no_memory(err);
	for (size_t i = 0; i < set->count; i++) {
		struct turns *turns = &loops->captures.items[loops->captures.count++];
		int status = turns_find(turns, &set->captures[i], err);

		if (status)
			return status;
		found += turns->all.count;
	}
	return found ? 0 : fail_without_turns(set, err);
}

/* Valid until the next call. NULL when memory runs out. */
static struct loop *loop_of(struct loops *loops, const struct captured_function *opener)
{
	struct loop *added;

	vec_for_each(loop, &loops->all)
		if (loop->opener->kind == opener->kind &&
		    !strcmp(loop->opener->label, opener->label))
			return loop;
	if (vec_push(&loops->all, (struct loop){ .opener = opener }))
		return NULL;
	added = &loops->all.items[loops->all.count - 1];
	added->phases = calloc(loops->set->merged.functions.count + 1, sizeof(*added->phases));
	return added->phases ? added : NULL;
}

static void rank(struct loop *loop, const struct turns *turns, const struct turn *turn)
{
	size_t at = loop->worst_count;

	for (; at && loop->worst[at - 1].turn->duration_ns < turn->duration_ns; at--)
		if (at < WORST_TURNS)
			loop->worst[at] = loop->worst[at - 1];
	if (at < WORST_TURNS)
		loop->worst[at] = (struct ranked_turn){ turns, turn };
	loop->worst_count = MIN(loop->worst_count + 1, WORST_TURNS);
}

static int add_phases(const struct loops *loops, struct loop *loop, const struct turns *turns,
		      const struct turn *turn)
{
	loop->whole_turns++;
	loop->whole_ns += turn->duration_ns;
	loop->probe_cost_ns += turn->probe_cost_ns;
	for (const struct phase *phase = phase_at(turns, turn->first_phase); phase;
	     phase = phase_at(turns, phase->next)) {
		const struct captured_function *function =
			&turns->capture->functions.items[phase->function];
		struct loop_phase *sum = &loop->phases[function->merged_index];

		sum->function = merged_function(loops->set, function);
		sum->calls += phase->calls;
		sum->calls_untimed += phase->calls_untimed;
		if (phase->calls > phase->calls_untimed && !turn_misses_calls_of(turn, function) &&
		    distribution_add(&sum->wall, phase->wall_ns))
			return -ENOMEM;
	}
	return 0;
}

static int add_turn(const struct loops *loops, struct loop *loop, const struct turns *turns,
		    const struct turn *turn)
{
	loop->turns++;
	if (turn->period_ns != TIME_UNKNOWN && distribution_add(&loop->period, turn->period_ns))
		return -ENOMEM;
	if (turn->duration_ns == TIME_UNKNOWN) {
		loop->untimed_with_phases += turn->first_phase != 0;
		return 0;
	}
	if (turn_missed(loops, turn)) {
		loop->missed++;
		loop->missed_within_cost +=
			turn->duration_ns - loops->deadline_ns <= turn->probe_cost_ns;
	}
	rank(loop, turns, turn);
	if (distribution_add(&loop->duration, turn->duration_ns))
		return -ENOMEM;
	return turn_is_whole(turns, turn) ? add_phases(loops, loop, turns, turn) : 0;
}

static int add_capture(struct loops *loops, const struct turns *turns)
{
	const struct capture *capture = turns->capture;
	struct loop *loop = NULL;

	vec_for_each(turn, &turns->all) {
		if (!loop || turn->opener != turn[-1].opener)
			loop = loop_of(loops, turn_opener(turns, turn));
		if (!loop || add_turn(loops, loop, turns, turn))
			return -ENOMEM;
	}
	vec_for_each(function, &capture->functions) {
		if (!opens_turns(function) || !(function->calls_open || function->calls_filtered))
			continue;
		loop = loop_of(loops, function);
		if (!loop)
			return -ENOMEM;
		loop->turns_filtered += function->calls_filtered;
		loop->turns_open += function->calls_open;
		if (function->calls_open)
			loop->longest_open_ns =
				MAX(loop->longest_open_ns,
				    capture->finished_ns - function->oldest_open_ns);
	}
	return 0;
}

static int compare_phases(const void *one, const void *other)
{
	const struct loop_phase *a = one;
	const struct loop_phase *b = other;

	if (!a->function || !b->function)
		return !a->function - !b->function;
	if (a->wall.total != b->wall.total)
		return a->wall.total > b->wall.total ? -1 : 1;
	return strcmp(a->function->label, b->function->label);
}

int loops_build(struct loops *loops, const struct capture_set *set, int64_t deadline_ns,
		struct error *err)
{
	int status = loops_find_turns(loops, set, err);

	if (status)
		return status;
	loops->deadline_ns = deadline_ns;
	vec_for_each(turns, &loops->captures) {
		status = turns_add_phases(turns, err);
		if (status)
			return status;
		if (add_capture(loops, turns))
			return fail_no_memory(err);
	}
	vec_for_each(loop, &loops->all) {
		qsort(loop->phases, set->merged.functions.count, sizeof(*loop->phases),
		      compare_phases);
		while (loop->phases[loop->phase_count].function)
			loop->phase_count++;
	}
	return 0;
}

void loops_free(struct loops *loops)
{
	vec_for_each(loop, &loops->all) {
		for (size_t i = 0; loop->phases && i < loops->set->merged.functions.count; i++)
			distribution_free(&loop->phases[i].wall);
		free(loop->phases);
		distribution_free(&loop->duration);
		distribution_free(&loop->period);
	}
	vec_for_each(turns, &loops->captures)
		turns_free(turns);
	vec_free(&loops->all);
	vec_free(&loops->captures);
}
