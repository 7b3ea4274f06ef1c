// SPDX-License-Identifier: MIT
#include "analysis/stack_within.h"

#include "analysis/kept_rows.h"
#include "base/cleanup.h"
#include "base/sorted.h"
#include "capture/budget.h"

struct chosen_call {
	struct thread_interval interval;
	int64_t cpu_ns;
};

struct choice {
	const struct stack_data *data;
	int64_t slower_than_ns;
	struct within_coverage *coverage;
	VEC(struct chosen_call) calls;
};

static int offer(struct choice *choice, const struct row *row)
{
	const struct thread_interval interval = { row->tid, row->start_ns, row->end_ns };

	if (choice->slower_than_ns && row_knows_wall(row) &&
	    row_wall_ns(row) <= choice->slower_than_ns)
		return 0;
	if (!row_knows_cpu(row))
		choice->coverage->calls_unplaced++;
	else if (!stack_timeline_covers(choice->data, interval))
		choice->coverage->calls_before_timeline++;
	else
		return vec_push(&choice->calls, (struct chosen_call){ interval, row_cpu_ns(row) });
	return 0;
}

/* Calls that are known to be too fast are not missed. */
static uint64_t count_without_row(const struct choice *choice, const struct capture *capture,
				  const struct captured_function *function, int64_t least_kept_ns)
{
	uint64_t rows = function->rows_retained + function->slowest_rows;
	uint64_t missed = function->facts.calls_lost + function->calls_open;

	if (least_kept_ns > choice->slower_than_ns && function->calls_seen > rows)
		missed += function->calls_seen - rows;
	if (function->where || capture->slower_than_ns > choice->slower_than_ns)
		missed += function->calls_filtered;
	return missed;
}

static int choose_calls(struct choice *choice, const struct capture *capture,
			const struct captured_function *function, struct error *err)
{
	auto_cleanup(kept_rows_close) struct kept_rows rows = { 0 };
	int status = kept_rows_open(&rows, capture, function, err);
	struct stored_row row;

	if (status)
		return status;
	while ((status = kept_rows_next(&rows, &row, err)) > 0)
		if (offer(choice, &row.base))
			return fail_no_memory(err);
	choice->coverage->calls_without_row +=
		count_without_row(choice, capture, function, rows.least_slowest_ns);
	choice->coverage->has_unseen_calls |=
		capture->blind_interval_count ||
		function_armed_ns(capture, function) < capture->finished_ns - capture->started_ns;
	return status;
}

static int compare_calls(const void *a, const void *b)
{
	const struct thread_interval *left = a, *right = b;

	if (left->tid != right->tid)
		return left->tid < right->tid ? -1 : 1;
	if (left->start_ns != right->start_ns)
		return left->start_ns < right->start_ns ? -1 : 1;
	return THREE_WAY(right->end_ns, left->end_ns);
}

static int list_intervals(struct choice *choice, thread_interval_list *intervals)
{
	struct thread_interval outer = { .tid = -1 };

	vec_sort(&choice->calls, compare_calls);
	vec_for_each(call, &choice->calls) {
		if (call->interval.tid == outer.tid && call->interval.end_ns <= outer.end_ns)
			continue;
		outer = call->interval;
		choice->coverage->cpu_ns += (double)call->cpu_ns;
		if (vec_push(intervals, outer))
			return -ENOMEM;
	}
	thread_intervals_merge(intervals);
	vec_for_each(interval, intervals)
		choice->coverage->wall_ns += (double)(interval->end_ns - interval->start_ns);
	choice->coverage->calls += choice->calls.count;
	return 0;
}

static int count_samples(struct stack_data *data, const thread_interval_list *intervals,
			 struct within_coverage *coverage)
{
	auto_cleanup(intmap_free) struct intmap positions = { 0 };

	data->totals.count = 0;
	vec_for_each(moment, &data->timeline) {
		const struct thread_interval instant = { data->threads.items[moment->thread].tid,
							 moment->time_ns, moment->time_ns };
		uint64_t key = (uint64_t)moment->thread << 32 | moment->node;
		uint64_t position = data->totals.count;

		coverage->samples_without_thread += !instant.tid;
		if (!instant.tid || !thread_intervals_hold(intervals, instant))
			continue;
		if (!intmap_get(&positions, key, &position) &&
		    (intmap_put(&positions, key, position) ||
		     vec_push(&data->totals,
			      (struct stack_total){ moment->thread, moment->node, 0 })))
			return -ENOMEM;
		data->totals.items[position].samples++;
	}
	return 0;
}

int stacks_keep_within(struct stack_data *data, const struct capture *capture,
		       int64_t slower_than_ns, struct within_coverage *coverage, struct error *err)
{
	struct choice choice = { data, slower_than_ns, coverage, { 0 } };
	auto_vec thread_interval_list intervals = { 0 };
	int status = 0;

	vec_for_each(function, &capture->functions)
		if (!status && function->merged_index != NOT_SELECTED)
			status = choose_calls(&choice, capture, function, err);
	if (!status &&
	    (list_intervals(&choice, &intervals) || count_samples(data, &intervals, coverage)))
		status = fail_no_memory(err);
	vec_free(&choice.calls);
	return status;
}
