// SPDX-License-Identifier: MIT
#include "export/json_parts.h"

#include <math.h>
#include <string.h>

#include "analysis/profile.h"
#include "capture/format.h"
#include "capture/snapshot.h"
#include "export/budget_notes.h"

/* ASCII, so that a name's control codes are harmless on a terminal. */
#define DUMP_FLAGS (JSON_ENSURE_ASCII | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15))
#define DELETE "\x7f"

/* Figures stay numbers however large: a script computes with them, and rounding does no harm. */
json_t *json_plain_figure(double value)
{
	if (!isfinite(value))
		return json_null();
	if (value == floor(value) && fabs(value) <= LARGEST_JSON_INTEGER)
		return json_integer((json_int_t)value);
	return json_real(value);
}

json_t *json_figure_if(bool known, double value)
{
	return json_plain_figure(known ? value : NAN);
}

json_t *json_distribution(const struct distribution *distribution)
{
	static const char *const keys[FIGURE_COUNT] = {
		"total", "mean", "stdev", "min", "p50", "p90", "p99", "p999", "max",
	};
	struct json_member members[FIGURE_COUNT + 1];

	for (int figure = 0; figure < FIGURE_COUNT; figure++) {
		bool is_empty_sum = figure == FIGURE_TOTAL && !distribution->count;

		members[figure].key = keys[figure];
		members[figure].value =
			json_plain_figure(is_empty_sum ? 0 : figure_of(distribution, figure));
	}
	members[FIGURE_COUNT] = (struct json_member){ "count", json_exact(distribution->count) };
	return json_from_members(members);
}

json_t *json_included_cost(const struct included_cost *cost)
{
	const struct json_member members[] = {
		{ "knownNs", json_figure_if(cost->most_ns > 0, cost->known_ns) },
		{ "mostNs", json_figure_if(cost->most_ns > 0, cost->most_ns) },
	};

	return json_from_members(members);
}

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
		{ "pid", json_exact(capture->pid) },
		{ "host", json_text(capture->host) },
		{ "comment", json_text(capture->comment) },
		{ "snapshot", json_text(snapshot) },
		{ "startedAt", json_text(capture->started_at) },
		{ "windowNs",
		  json_plain_figure((double)(capture->finished_ns - capture->started_ns)) },
		{ "stopSignal", json_figure_if(capture->stop_signal, capture->stop_signal) },
		{ "slowerThanNs",
		  json_figure_if(capture->slower_than_ns, (double)capture->slower_than_ns) },
		{ "timingsDisturbed", json_boolean(capture->has_branches) },
		{ "errors", errors_json(capture) },
		{ "blindIntervals", json_exact(capture->blind_interval_count) },
		{ "budget", budget_json(capture) },
	};

	return json_from_members(members);
}

/* `also_escaped` are characters that Jansson leaves alone and that can only be inside a string. */
static int print_escaped(FILE *to, json_t *value, size_t layout, const char *also_escaped)
{
	auto_free char *text = json_dumps(value, DUMP_FLAGS | layout);

	json_decref(value);
	if (!text)
		return -ENOMEM;
	for (const char *at = text; *at; at++) {
		if (strchr(also_escaped, *at))
			fprintf(to, "\\u%04x", *at);
		else
			fputc_unlocked(*at, to);
	}
	return 0;
}

int json_print_value(FILE *to, const char *before, json_t *value)
{
	fputs(before, to);
	return print_escaped(to, value, 0, DELETE);
}

int json_print_indented(FILE *to, json_t *value)
{
	return print_escaped(to, value, JSON_INDENT(2), DELETE);
}

int json_print_in_script(FILE *to, json_t *value)
{
	return print_escaped(to, value, JSON_COMPACT, DELETE "<");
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

int json_print_head(FILE *to, const struct capture_set *set, enum basis basis)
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
