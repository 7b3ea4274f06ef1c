// SPDX-License-Identifier: MIT
#include "capture/budget.h"

#include <math.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "capture/sections.h"

static int read_pauses(const struct fields *entry, struct function_arming *arming)
{
	const json_t *list = field_array(entry, "pauses", REQUIRED);
	int64_t latest_ns = 0;

	for (size_t i = 0; i < json_array_size(list); i++) {
		const json_t *pair = json_array_get(list, i);
		wide_sum from_ns = whole_of(entry, "pauses", json_array_get(pair, 0));
		wide_sum to_ns = whole_of(entry, "pauses", json_array_get(pair, 1));

		if (from_ns < (wide_sum)latest_ns || to_ns < from_ns || to_ns > INT64_MAX) {
			fields_reject(entry, "pauses", "is out of order");
			return 0;
		}
		latest_ns = (int64_t)to_ns;
		if (vec_push(&arming->pauses, (struct pause){ (int64_t)from_ns, latest_ns }))
			return -ENOMEM;
	}
	if (arming->pauses.count > arming->pause_count)
		fields_reject(entry, "pauseCount", "is less than the pauses listed");
	return 0;
}

static int read_function(const struct fields *entry, int64_t window_ns,
			 struct function_arming *arming)
{
	int64_t armed_ns = (int64_t)field_count(entry, "armedNs", REQUIRED);

	if (armed_ns > window_ns)
		fields_reject(entry, "armedNs", "is longer than the capture");
	arming->is_metered = true;
	arming->paused_ns = window_ns - MIN(armed_ns, window_ns);
	arming->pause_count = field_count(entry, "pauseCount", REQUIRED);
	arming->probe_ns = (double)field_count(entry, "probeNs", REQUIRED);
	arming->calls_missed = field_figure(entry, "callsMissed", 0x1p63);
	arming->missed_margin = json_is_null(json_object_get(entry->object, "callsMissedMargin"))
					? NAN
					: field_figure(entry, "callsMissedMargin", 0x1p63);
	arming->probe_share = field_figure(entry, "probeShare", 1);
	return read_pauses(entry, arming);
}

int budget_section_load(struct capture *capture, struct error *err)
{
	auto_cleanup(section_close) struct section section;
	int status = section_open(capture, BUDGET_SECTION, &section, err);
	struct fields functions;

	if (status || !section.facts.object)
		return status;
	capture->budget = (struct captured_budget){
		.percent = field_figure(&section.facts, "percent", 100),
		.worst_percent = field_figure(&section.facts, "worstSecondPercent", 0x1p32),
	};
	capture->budget.was_exceeded = capture->budget.worst_percent > capture->budget.percent;
	functions = field_object(&section.facts, "functions", REQUIRED);
	vec_for_each(function, &capture->functions) {
		struct fields entry = field_object(&functions, function->label, OPTIONAL);

		if (entry.object &&
		    read_function(&entry, capture->finished_ns - capture->started_ns,
				  &function->arming))
			return fail_no_memory(err);
	}
	return section_check(capture, &section, err);
}

void arming_merge_function(struct function_arming *into, const struct function_arming *from)
{
	double missed = into->calls_missed + from->calls_missed;

	if (missed > 0)
		into->probe_share = (into->probe_share * into->calls_missed +
				     from->probe_share * from->calls_missed) /
				    missed;
	into->calls_missed = missed;
	into->missed_margin = hypot(into->missed_margin, from->missed_margin);
	into->pause_count += from->pause_count;
	if (__builtin_add_overflow(into->paused_ns, from->paused_ns, &into->paused_ns))
		into->paused_ns = INT64_MAX;
}

void captured_budget_merge(struct captured_budget *into, const struct captured_budget *from)
{
	into->percent = fmax(into->percent, from->percent);
	into->worst_percent = fmax(into->worst_percent, from->worst_percent);
	into->was_exceeded |= from->was_exceeded;
}

size_t capture_paused_count(const struct capture *capture)
{
	size_t count = 0;

	vec_for_each(function, &capture->functions)
		count += function_was_paused(function);
	return count;
}

int64_t function_window_ns(const struct capture *capture, const struct captured_function *function)
{
	return capture->finished_ns - capture->started_ns - function->arming.absent_ns;
}

int64_t function_armed_ns(const struct capture *capture, const struct captured_function *function)
{
	return MAX(function_window_ns(capture, function) - function->arming.paused_ns, 0);
}

static double calls_ended(const struct captured_function *function)
{
	return (double)function->calls_seen + (double)function->calls_filtered +
	       (double)function->facts.calls_lost;
}

double function_probe_ns(const struct captured_function *function)
{
	if (function->kind == KIND_SPAN)
		return 0;
	if (function->arming.is_metered)
		return function->arming.probe_ns;
	return (double)function->facts.cost.per_call_ns * calls_ended(function);
}

double function_scale(const struct captured_function *function)
{
	double calls = calls_ended(function);

	return calls ? 1 + function->arming.calls_missed / calls : 1;
}

double function_scale_margin(const struct captured_function *function)
{
	double calls = calls_ended(function), rows = (double)function->calls_seen;

	if (!rows)
		return NAN;

	/* Under a filter, chance also sets the share of rows, both armed and paused. */
	double share = rows / calls;
	double variance =
		function->arming.calls_missed * share * (1 - share) * function_scale(function);

	return hypot(function->arming.missed_margin / calls, 2 * sqrt(variance) / rows);
}

bool function_paused_between(const struct captured_function *function, int64_t from_ns,
			     int64_t to_ns)
{
	const struct pause *pauses = function->arming.pauses.items;
	size_t count = function->arming.pauses.count, low = 0, high = count;

	/* Only the newest are listed. */
	if (count < function->arming.pause_count && (!count || from_ns < pauses[0].from_ns))
		return true;
	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (pauses[middle].to_ns <= from_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low < count && pauses[low].from_ns < to_ns;
}
