// SPDX-License-Identifier: MIT
#include "report/context.h"

#include "capture/snapshot.h"
#include "output/json_document.h"
#include "report/budget.h"

static json_t *errors_json(const struct capture *capture)
{
	json_t *array = json_array();
	int failed = 0;

	for (size_t i = 0; i < capture->errors.count; i++) {
		const struct captured_error *error = &capture->errors.items[i];
		const struct json_member members[] = {
			{ "cause", json_text(error->cause) },
			{ "count", json_exact(error->count) },
			{ "advice", json_text(error->advice) },
		};

		failed |= json_array_append_new(array, json_from_members(members));
	}
	return json_unless_failed(array, failed);
}

static json_t *capture_json(const struct capture *capture, const char *snapshot)
{
	const struct json_member members[] = {
		{ "program", json_text(capture->program) },
		{ "pid", capture->pid ? json_exact(capture->pid) : json_null() },
		{ "host", json_text(capture->host) },
		{ "comment", json_text(capture->comment) },
		{ "snapshot", json_text(snapshot) },
		{ "startedAt", json_text(capture->started_at) },
		{ "windowNs",
		  json_plain_figure((double)(capture->finished_ns - capture->started_ns)) },
		{ "stopSignal", json_figure_if(capture->stop_signal, capture->stop_signal) },
		{ "slowerThanNs",
		  json_figure_if(capture->slower_than_ns && !capture->mixes_slower_than,
				 (double)capture->slower_than_ns) },
		{ "timingsDisturbed", json_boolean(capture->has_branches) },
		{ "errors", errors_json(capture) },
		{ "blindIntervals", json_exact(capture->blind_interval_count) },
		{ "budget", budget_json(capture) },
	};

	return json_from_members(members);
}

static json_t *coverage_json(const struct capture *capture, enum basis basis)
{
	struct coverage coverage = coverage_of(capture, basis);
	const struct json_member members[] = {
		{ "covers", json_string(coverage.covered < coverage.seen ? "retained rows"
					: coverage.functions_paused	 ? "armed time"
									 : "all calls") },
		{ "callsSeen", json_exact(coverage.seen) },
		{ "rowsRetained", json_exact(coverage.retained) },
		{ "callsFiltered", json_exact(coverage.filtered) },
		{ "callsLost", json_exact(coverage.lost) },
		{ "callsOpen", json_exact(coverage.open) },
		{ "functionsPaused", json_exact(coverage.functions_paused) },
	};

	return json_from_members(members);
}

int context_print_json(FILE *to, const struct capture_set *set, enum basis basis)
{
	const char *snapshot = set->count == 1 ? snapshot_reason(set->captures) : NULL;
	int status =
		json_print_value(to, "{\n  \"capture\": ", capture_json(&set->merged, snapshot));

	for (size_t i = 0; i < set->count && !status; i++)
		status = json_print_value(
			to, i ? ",\n    " : ",\n  \"captures\": [\n    ",
			capture_json(&set->captures[i], snapshot_reason(&set->captures[i])));
	return status
		       ?: json_print_value(to, "\n  ],\n  \"coverage\": ",
					   coverage_json(&set->merged, basis));
}
