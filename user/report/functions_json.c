// SPDX-License-Identifier: MIT
#include "report/functions.h"

#include <inttypes.h>

#include "analysis/bins.h"
#include "capture/budget.h"
#include "capture/format.h"
#include "capture/json_values.h"
#include "capture/statistics_json.h"
#include "output/json_document.h"
#include "report/budget.h"
#include "report/context.h"
#include "report/cost.h"
#include "report/counters.h"
#include "report/figures.h"

static json_t *histogram_json(const struct distribution *distribution)
{
	struct bins bins = bins_of(distribution);
	json_t *array = json_array();
	int failed = 0;

	for (size_t i = 0; i < bins.count; i++) {
		const struct json_member members[] = {
			{ "fromNs", json_plain_figure((double)bins.items[i].from_ns) },
			{ "belowNs", json_plain_figure((double)bins.items[i].below_ns) },
			{ "count", json_exact(bins.items[i].count) },
		};

		failed |= json_array_append_new(array, json_from_members(members));
	}
	return json_unless_failed(array, failed);
}

static json_t *split_json(const struct capture *capture, const struct call_statistics *statistics)
{
	struct time_split split = time_split_of(statistics);
	const struct json_member members[] = {
		{ "cpu", json_plain_figure(split.cpu) },
		{ "runqueue", json_figure_if(capture_splits_waits(capture), split.runqueue) },
		{ "blocked", json_figure_if(capture_splits_waits(capture), split.blocked) },
		{ "other", json_figure_if(capture_splits_waits(capture), split.other) },
	};

	return json_from_members(members);
}

static json_t *unread_json(const struct captured_function *function)
{
	json_t *counts = json_object();
	int failed = 0;

	for (size_t i = 0; i < function->samples.count; i++)
		failed |= json_object_set_new(counts, function->samples.items[i].name,
					      json_exact(function->samples.items[i].unread));
	return json_unless_failed(counts, failed);
}

static const char *what_is_covered(const struct captured_function *function)
{
	if (!function_covers_all_calls(function))
		return "retained rows";
	return function_was_paused(function) ? "armed time" : "all calls";
}

static json_t *function_json(const struct profile *profile, size_t rank)
{
	const struct capture *capture = profile->capture;
	const struct captured_function *function = profile->functions[rank];
	const struct included_cost *cost = profile_cost(profile, rank);
	const struct call_statistics *statistics = &function->statistics;
	const struct function_facts *facts = &function->facts;
	const struct json_member members[] = {
		{ "name", json_text(function->label) },
		{ "kind", json_string(function_kind_names[function->kind]) },
		{ "calls", json_exact(function->calls_seen) },
		{ "raised", json_exact(statistics->raised) },
		{ "wallNs", distribution_figures_json(&statistics->wall) },
		{ "cpuNs", distribution_figures_json(&statistics->cpu) },
		{ "covers", json_string(what_is_covered(function)) },
		{ "armedNs", json_plain_figure((double)function_armed_ns(capture, function)) },
		{ "estimate", budget_estimate_json(function) },
		{ "callsPerSecond", json_plain_figure(call_rate(capture, function)) },
		{ "rowsRetained", json_exact(function->rows_retained) },
		{ "callsFiltered", json_exact(function->calls_filtered) },
		{ "where", json_text(function->where) },
		{ "counters", counters_json(function) },
		{ "samplesUnread", unread_json(function) },
		{ "stringsNotKept", json_exact(function->strings_not_kept) },
		{ "callsLost", json_exact(facts->calls_lost) },
		{ "callsOpen", json_exact(function->calls_open) },
		{ "flagged", statistics_flags_to_json(statistics) },
		{ "splitNs", split_json(capture, statistics) },
		{ "histogram", histogram_json(&statistics->wall) },
		{ "probeCostNs",
		  json_figure_if(facts->cost.per_call_ns, (double)facts->cost.per_call_ns) },
		{ "probeCostInRowNs",
		  json_figure_if(facts->cost.in_row_ns, (double)facts->cost.in_row_ns) },
		{ "nearProbeCost", json_boolean(is_near_probe_cost(function)) },
		{ "includedProbeCost", included_cost_json(cost) },
		{ "rankInDoubt", json_boolean(cost->is_rank_in_doubt) },
		{ "file", json_text(facts->file) },
		{ "address",
		  facts->file ? json_sprintf("0x%" PRIx64, facts->address) : json_null() },
		{ "returns", json_text(facts->returns) },
		{ "note", json_text(facts->note) },
	};

	return json_from_members(members);
}

int functions_print_json(FILE *to, const struct capture_set *set, const struct profile *profile,
			 json_t *stacks)
{
	if (context_print_json(to, set, BASIS_STATISTICS) ||
	    (stacks && json_print_value(to, ",\n  \"stacks\": ", json_incref(stacks))))
		return -ENOMEM;
	fputs(",\n  \"functions\": [", to);
	for (size_t i = 0; i < profile->count; i++)
		if (json_print_item(to, i, function_json(profile, i)))
			return -ENOMEM;
	fputs("\n  ]\n}\n", to);
	return 0;
}
