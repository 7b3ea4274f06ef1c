// SPDX-License-Identifier: MIT
#include "analysis/turn_calls.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/sorted.h"

/* Open calls and nested turns lack the turn's number, and are found by their time. */
static bool belongs(const struct turn *turn, const struct row *row)
{
	if (row->start_ns < turn->start_ns)
		return false;
	return row->iteration == turn->number ||
	       (row->tid == turn->tid && row->pid == turn->pid &&
		row->start_ns - turn->start_ns < turn->duration_ns);
}

static int add_call(struct turn_calls *calls, const struct timed_call *timed)
{
	struct turn_call call = { timed->function, timed->row, timed->is_open, 0 };
	size_t bytes = timed->function->columns * sizeof(int64_t);

	if (vec_reserve(&calls->all, calls->all.count + 1))
		return -ENOMEM;
	if (timed->row.columns) {
		int64_t *copy = malloc(bytes);

		if (!copy)
			return -ENOMEM;
		call.row.columns = memcpy(copy, timed->row.columns, bytes);
	}
	calls->all.items[calls->all.count++] = call;
	return 0;
}

static int add_slowest(struct turn_calls *calls, const struct captured_function *function)
{
	for (size_t i = 0; i < function->slowest_rows; i++) {
		struct timed_call call = { function,
					   slowest_row(calls->turns->capture, function, i), false };

		if (!belongs(&calls->turn, &call.row.base))
			continue;
		if (!function->samples.count)
			call.row.columns = NULL;
		if (add_call(calls, &call))
			return -ENOMEM;
		calls->among_slowest++;
	}
	return 0;
}

static int compare_starts(const void *one, const void *other)
{
	const struct row *a = &((const struct turn_call *)one)->row.base;
	const struct row *b = &((const struct turn_call *)other)->row.base;

	if (a->start_ns != b->start_ns)
		return a->start_ns < b->start_ns ? -1 : 1;
	if (a->depth != b->depth)
		return a->depth < b->depth ? -1 : 1;
	return THREE_WAY(b->end_ns, a->end_ns);
}

static int find_levels(struct turn_calls *calls)
{
	auto_free size_t *around = calloc(calls->all.count, sizeof(*around));
	bool has_depths = !calls->turns->capture->from_observer;
	uint32_t level = 0;

	if (!around)
		return -ENOMEM;
	for (size_t i = 0; i < calls->all.count; i++) {
		struct turn_call *call = &calls->all.items[i];

		if (call->function->kind == KIND_SPAN)
			continue;
		for (; level; level--) {
			const struct row *outer = &calls->all.items[around[level - 1]].row.base;

			if (outer->end_ns >= call->row.base.end_ns &&
			    (!has_depths || outer->depth < call->row.base.depth))
				break;
		}
		call->level = level;
		around[level++] = i;
	}
	return 0;
}

int turn_calls_find(struct turn_calls *calls, const struct turns *turns, const struct turn *turn,
		    struct error *err)
{
	auto_cleanup(timeline_close) struct timeline timeline = { 0 };
	int status = timeline_open(&timeline, turns->capture, err);
	const struct timed_call *call;

	*calls = (struct turn_calls){ .turns = turns, .turn = *turn };
	if (status)
		return status;
	while ((status = timeline_next(&timeline, &call, err)) > 0 &&
	       call->row.base.end_ns >= turn->start_ns)
		if (call->function->merged_index != NOT_SELECTED &&
		    belongs(turn, &call->row.base) && add_call(calls, call))
			return fail_no_memory(err);
	if (status < 0)
		return status;
	vec_for_each(function, &turns->capture->functions)
		if (function->merged_index != NOT_SELECTED && add_slowest(calls, function))
			return fail_no_memory(err);
	if (!calls->all.count)
		return 0;
	vec_sort(&calls->all, compare_starts);
	return find_levels(calls) ? fail_no_memory(err) : 0;
}

void turn_calls_free(struct turn_calls *calls)
{
	vec_for_each(call, &calls->all)
		free((void *)call->row.columns);
	vec_free(&calls->all);
}
