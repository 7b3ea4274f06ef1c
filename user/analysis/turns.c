// SPDX-License-Identifier: MIT
#include "analysis/turns.h"

#include <sys/param.h>

#include "base/cleanup.h"
#include "base/intmap.h"
#include "base/sorted.h"
#include "capture/budget.h"

#define DEPTH_BITS 10

static struct turn turn_opened_by(const struct turns *turns, uint32_t index, const struct row *row)
{
	const struct captured_function *function = &turns->capture->functions.items[index];
	bool is_timed = function->kind != KIND_CYCLE && row_knows_wall(row);

	return (struct turn){
		.number = row->iteration,
		.start_ns = row->start_ns,
		.duration_ns = is_timed ? row_wall_ns(row) : TIME_UNKNOWN,
		.period_ns = TIME_UNKNOWN,
		.probe_cost_ns = function->kind == KIND_STEP ? function->facts.cost.in_row_ns : 0,
		.pid = (int32_t)row->pid,
		.tid = (int32_t)row->tid,
		.opener = index,
		.depth = (uint32_t)row->depth,
	};
}

static int add_openings(struct turns *turns, uint32_t index, struct error *err)
{
	const struct captured_function *function = &turns->capture->functions.items[index];
	auto_cleanup(row_stream_close) struct row_stream stream = { 0 };
	int status = row_stream_open(&stream, turns->capture, function, err);
	struct stored_row stored;

	if (status)
		return status;
	if (vec_reserve(&turns->all, turns->all.count + function->rows_retained))
		return fail_no_memory(err);
	while ((status = row_stream_next(&stream, &stored, err)) > 0) {
		struct turn turn = turn_opened_by(turns, index, &stored.base);

		if (turn.number >= 0 && turn.start_ns >= 0 && vec_push(&turns->all, turn))
			return fail_no_memory(err);
	}
	return status;
}

/* Of rows with one number, the outermost comes first. */
static int compare_turns(const void *one, const void *other)
{
	const struct turn *a = one;
	const struct turn *b = other;

	if (a->number != b->number)
		return a->number < b->number ? -1 : 1;
	if (a->start_ns != b->start_ns)
		return a->start_ns < b->start_ns ? -1 : 1;
	return THREE_WAY(b->duration_ns, a->duration_ns);
}

static void sort_turns(struct turns *turns)
{
	for (size_t i = 1; i < turns->all.count; i++) {
		if (compare_turns(&turns->all.items[i - 1], &turns->all.items[i]) > 0) {
			vec_sort(&turns->all, compare_turns);
			return;
		}
	}
}

/*
 * Where steps are not marked, they are the functions that come first in every iteration of theirs.
 */
static int keep_outermost(struct turns *turns)
{
	auto_free bool *is_inner = calloc(turns->capture->functions.count + 1, sizeof(*is_inner));
	struct turn *all = turns->all.items;
	int64_t previous = -1;
	size_t kept = 0;

	if (!is_inner)
		return -ENOMEM;
	for (size_t i = 1; turns->capture->from_observer && i < turns->all.count; i++)
		is_inner[all[i].opener] |= all[i].number == all[i - 1].number;
	for (size_t i = 0; i < turns->all.count; i++) {
		bool is_first = all[i].number != previous;

		previous = all[i].number;
		if (is_first && !is_inner[all[i].opener])
			all[kept++] = all[i];
	}
	turns->all.count = kept;
	return 0;
}

/* A number missing between the two may be a turn of this thread, which would be the true next. */
static void end_period(struct turn *turn, const struct turn *next, bool is_cycle)
{
	if (next->number - turn->number != next - turn || next->start_ns < turn->start_ns)
		return;
	turn->period_ns = next->start_ns - turn->start_ns;
	if (is_cycle)
		turn->duration_ns = turn->period_ns;
}

/* A paused function opens turns that get no number. */
static bool may_hide_turns(const struct turns *turns, const struct turn *turn,
			   const struct turn *next)
{
	if (turn_opener(turns, turn)->kind != KIND_CYCLE)
		return function_paused_between(turn_opener(turns, turn), turn->start_ns,
					       next->start_ns);
	vec_for_each(index, &turns->paused)
		if (turns->capture->functions.items[*index].kind == KIND_CYCLE &&
		    function_paused_between(&turns->capture->functions.items[*index],
					    turn->start_ns, next->start_ns))
			return true;
	return false;
}

/* On one thread, any cycle follows any other; a step follows one of its function and depth. */
static int find_periods(struct turns *turns)
{
	auto_cleanup(intmap_free) struct intmap threads = { 0 };
	auto_cleanup(intmap_free) struct intmap latest = { 0 };

	vec_for_each(turn, &turns->all) {
		bool is_cycle = turn_opener(turns, turn)->kind == KIND_CYCLE;
		uint64_t ids = (uint64_t)turn->pid << 32 | (uint32_t)turn->tid;
		uint64_t key = threads.count;
		uint64_t previous;

		if (!intmap_get(&threads, ids, &key) && intmap_put(&threads, ids, key))
			return -ENOMEM;
		key <<= 32;
		if (!is_cycle)
			key |= (turn->opener + 1) << DEPTH_BITS | turn->depth % (1U << DEPTH_BITS);
		if (intmap_get(&latest, key, &previous) &&
		    !may_hide_turns(turns, &turns->all.items[previous], turn))
			end_period(&turns->all.items[previous], turn, is_cycle);
		if (intmap_put(&latest, key, turn - turns->all.items))
			return -ENOMEM;
	}
	return 0;
}

int turns_find(struct turns *turns, const struct capture *capture, struct error *err)
{
	int status;

	*turns = (struct turns){ .capture = capture };
	status = whole_window_find(capture, &turns->window, err);
	for (uint32_t i = 0; !status && i < capture->functions.count; i++)
		if (capture->from_observer || opens_turns(&capture->functions.items[i]))
			status = add_openings(turns, i, err);
	if (status)
		return status;
	for (uint32_t i = 0; i < capture->functions.count; i++)
		if (function_was_paused(&capture->functions.items[i]) &&
		    vec_push(&turns->paused, i))
			return fail_no_memory(err);
	sort_turns(turns);
	if (keep_outermost(turns) || find_periods(turns) ||
	    vec_push(&turns->phases, (struct phase){ 0 }))
		return fail_no_memory(err);
	return 0;
}

static int compare_number(const void *number, const void *turn)
{
	int64_t wanted = *(const int64_t *)number;
	int64_t found = ((const struct turn *)turn)->number;

	return THREE_WAY(wanted, found);
}

struct turn *turn_numbered(const struct turns *turns, int64_t number)
{
	struct turn *all = turns->all.items;
	size_t count = turns->all.count;
	uint64_t after;
	uint64_t before;
	size_t first;

	if (!count || number < all[0].number || number > all[count - 1].number)
		return NULL;
	/* Few numbers are missing as a rule, which leaves few places to search. */
	before = number - all[0].number;
	after = all[count - 1].number - number;
	first = count - 1 - MIN(after, count - 1);
	return bsearch(&number, all + first, MIN(before, count - 1) - first + 1, sizeof(*all),
		       compare_number);
}

bool turn_misses_calls_of(const struct turn *turn, const struct captured_function *function)
{
	int64_t end_ns;

	if (turn->duration_ns == TIME_UNKNOWN ||
	    __builtin_add_overflow(turn->start_ns, turn->duration_ns, &end_ns))
		end_ns = INT64_MAX;
	return function_paused_between(function, turn->start_ns, end_ns);
}

const struct captured_function *turn_paused_function(const struct turns *turns,
						     const struct turn *turn)
{
	vec_for_each(index, &turns->paused) {
		const struct captured_function *function = &turns->capture->functions.items[*index];

		if (function->kind != KIND_SPAN && turn_misses_calls_of(turn, function))
			return function;
	}
	return NULL;
}

bool turn_among_slowest(const struct turns *turns, int64_t number, struct turn *turn)
{
	for (uint32_t i = 0; i < turns->capture->functions.count; i++) {
		const struct captured_function *function = &turns->capture->functions.items[i];

		for (size_t j = 0; opens_turns(function) && j < function->slowest_rows; j++) {
			struct stored_row row = slowest_row(turns->capture, function, j);

			if (row.base.iteration == number && row.base.start_ns >= 0) {
				*turn = turn_opened_by(turns, i, &row.base);
				return true;
			}
		}
	}
	return false;
}

/* Rows come one function at a time and the latest end first, so a call precedes those inside it. */
static int add_to_phase(struct turns *turns, struct turn *turn, uint32_t function,
			const struct row *row)
{
	struct phase *phase = &turns->phases.items[turn->first_phase];

	if (!turn->first_phase || phase->function != function) {
		struct phase empty = { .counted_from_ns = INT64_MAX,
				       .function = function,
				       .next = turn->first_phase };

		if (turns->phases.count == UINT32_MAX || vec_push(&turns->phases, empty))
			return -ENOMEM;
		turn->first_phase = turns->phases.count - 1;
		phase = &turns->phases.items[turn->first_phase];
	}
	phase->calls++;
	if (!row_knows_wall(row)) {
		phase->calls_untimed++;
	} else if (row->start_ns < phase->counted_from_ns) {
		phase->wall_ns += MIN(row->end_ns, phase->counted_from_ns) - row->start_ns;
		phase->counted_from_ns = row->start_ns;
	}
	return 0;
}

static int add_row(struct turns *turns, uint32_t index, const struct timed_call *call)
{
	const struct probe_cost *cost = &call->function->facts.cost;
	const struct row *row = &call->row.base;
	struct turn *turn = turn_numbered(turns, row->iteration);

	if (!turn) {
		turns->rows_outside += row->iteration < 0;
		turns->rows_without_turn += row->iteration >= 0;
		return 0;
	}
	/* One of the observer's steps. */
	if (turn->opener == index && call->function->kind != KIND_CYCLE)
		return 0;
	if (__builtin_add_overflow(turn->probe_cost_ns, cost->per_call_ns, &turn->probe_cost_ns))
		turn->probe_cost_ns = INT64_MAX;
	if (call->function->merged_index == NOT_SELECTED)
		return 0;
	return add_to_phase(turns, turn, index, row);
}

static int add_ring(struct turns *turns, uint32_t index, struct error *err)
{
	auto_cleanup(timeline_close) struct timeline timeline = { 0 };
	int status = timeline_open_ring(&timeline, turns->capture,
					&turns->capture->functions.items[index], err);
	const struct timed_call *call;

	while (!status && (status = timeline_next(&timeline, &call, err)) > 0)
		status = add_row(turns, index, call) ? fail_no_memory(err) : 0;
	return status;
}

int turns_add_phases(struct turns *turns, struct error *err)
{
	int status = 0;

	for (uint32_t i = turns->capture->functions.count; !status && i--;) {
		enum function_kind kind = turns->capture->functions.items[i].kind;

		/* A step is the turn itself, and a span outlives it. */
		if (kind != KIND_STEP && kind != KIND_SPAN)
			status = add_ring(turns, i, err);
	}
	return status;
}

void turns_free(struct turns *turns)
{
	vec_free(&turns->all);
	vec_free(&turns->phases);
	vec_free(&turns->paused);
}
