// SPDX-License-Identifier: MIT
#include "analysis/merge.h"

#include <string.h>
#include <sys/param.h>

#include "analysis/profile.h"
#include "base/text.h"
#include "capture/budget.h"

#define MIXED_FILTERS "(not the same in every capture)"

static const char *text_if_same(const char *left, const char *right)
{
	return text_same(left, right) ? left : NULL;
}

static int merge_error(struct capture *merged, const struct captured_error *added)
{
	vec_for_each(error, &merged->errors) {
		if (!strcmp(error->cause, added->cause)) {
			error->count += added->count;
			return 0;
		}
	}
	return vec_push(&merged->errors, *added);
}

static void merge_facts(struct capture *merged, const struct capture *capture)
{
	merged->program = text_if_same(merged->program, capture->program);
	merged->comment = text_if_same(merged->comment, capture->comment);
	merged->host = text_if_same(merged->host, capture->host);
	merged->started_at = NULL;
	merged->pid = 0;
	merged->stop_signal = 0;
	merged->from_observer |= capture->from_observer;
	merged->has_branches |= capture->has_branches;
	merged->rows_asked = MIN(merged->rows_asked, capture->rows_asked);
	merged->mixes_slower_than |= merged->slower_than_ns != capture->slower_than_ns;
	merged->slower_than_ns = MAX(merged->slower_than_ns, capture->slower_than_ns);
	if (__builtin_add_overflow(merged->finished_ns, capture->finished_ns - capture->started_ns,
				   &merged->finished_ns))
		merged->finished_ns = INT64_MAX;
}

int merge_headers(struct capture *merged, const struct capture *captures, size_t count)
{
	*merged = (struct capture){
		.from_observer = captures->from_observer,
		.has_branches = captures->has_branches,
		.program = captures->program,
		.comment = captures->comment,
		.host = captures->host,
		.started_at = captures->started_at,
		.pid = captures->pid,
		.started_ns = captures->started_ns,
		.finished_ns = captures->finished_ns,
		.stop_signal = captures->stop_signal,
		.rows_asked = captures->rows_asked,
		.slower_than_ns = captures->slower_than_ns,
	};
	for (const struct capture *capture = captures; capture < captures + count; capture++) {
		if (capture > captures)
			merge_facts(merged, capture);
		captured_budget_merge(&merged->budget, &capture->budget);
		merged->blind_interval_count += capture->blind_interval_count;
		for (size_t i = 0; i < capture->blind_intervals.count; i++)
			if (vec_push(&merged->blind_intervals, capture->blind_intervals.items[i]))
				return -ENOMEM;
		for (size_t i = 0; i < capture->errors.count; i++)
			if (merge_error(merged, &capture->errors.items[i]))
				return -ENOMEM;
	}
	return 0;
}

struct captured_function merge_empty_like(const struct capture *merged,
					  const struct captured_function *function)
{
	struct captured_function empty = {
		.label = function->label,
		.kind = function->kind,
		.where = function->where,
		.facts = function->facts,
		.merged_index = function->merged_index,
		.arming.absent_ns = merged->finished_ns - merged->started_ns,
	};

	empty.facts.calls_lost = 0;
	return empty;
}

static int merge_column(struct captured_function *into, const struct sample_column *added)
{
	vec_for_each(column, &into->samples) {
		if (!strcmp(column->name, added->name)) {
			column->unread += added->unread;
			column->is_counter |= added->is_counter;
			counter_totals_merge(&column->totals, &added->totals);
			return 0;
		}
	}
	return vec_push(&into->samples, *added);
}

/* By calls, so that the cost of all calls stays their sum. Zero is unknown. */
static int64_t mean_cost(int64_t left, double left_calls, int64_t right, double right_calls)
{
	double mean;

	if (!left || !right || !right_calls)
		return left ?: right;
	mean = ((double)left * left_calls + (double)right * right_calls) /
	       (left_calls + right_calls);
	return mean < 0x1p62 ? (int64_t)(mean + 0.5) : MAX(left, right);
}

static void merge_cost(struct captured_function *into, const struct captured_function *from)
{
	struct probe_cost *cost = &into->facts.cost;

	cost->per_call_ns = mean_cost(cost->per_call_ns, probed_calls(into),
				      from->facts.cost.per_call_ns, probed_calls(from));
	cost->in_row_ns = mean_cost(cost->in_row_ns, probed_calls(into), from->facts.cost.in_row_ns,
				    probed_calls(from));
}

int merge_function(struct capture *merged, const struct capture *capture,
		   const struct captured_function *function)
{
	struct captured_function *into = &merged->functions.items[function->merged_index];

	into->arming.probe_ns = function_probe_ns(into) + function_probe_ns(function);
	into->arming.is_metered = true;
	into->arming.absent_ns =
		MAX(into->arming.absent_ns - function_window_ns(capture, function), 0);
	arming_merge_function(&into->arming, &function->arming);
	merge_cost(into, function);
	if (!text_same(into->where, function->where))
		into->where = MIXED_FILTERS;
	/* Why one capture had no calls is no news once another has some. */
	if (function->calls_seen && !into->calls_seen)
		into->facts.note = function->facts.note;
	if (function->oldest_open_ns) {
		int64_t start_ns = merged->finished_ns -
				   MAX(capture->finished_ns - function->oldest_open_ns, 0);

		into->oldest_open_ns = MIN(into->oldest_open_ns ?: start_ns, start_ns);
	}
	into->calls_seen += function->calls_seen;
	into->calls_filtered += function->calls_filtered;
	into->calls_open += function->calls_open;
	into->facts.calls_lost += function->facts.calls_lost;
	into->rows_retained += function->rows_retained;
	into->strings_not_kept += function->strings_not_kept;
	for (size_t i = 0; i < function->samples.count; i++)
		if (merge_column(into, &function->samples.items[i]))
			return -ENOMEM;
	return statistics_merge(&into->statistics, &function->statistics);
}
