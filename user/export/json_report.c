// SPDX-License-Identifier: MIT
#include "export/json_report.h"

#include <inttypes.h>
#include <math.h>

#include "analysis/bins.h"
#include "capture/format.h"
#include "capture/json_values.h"
#include "capture/statistics_json.h"

/* ASCII, so that a name's control codes are harmless on a terminal. */
#define DUMP_FLAGS (JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15))
#define DELETE '\x7f'

/* Figures stay numbers however large: a script computes with them, and rounding does no harm. */
static json_t *number(double value)
{
	if (isnan(value))
		return json_null();
	if (value == floor(value) && value <= LARGEST_JSON_INTEGER)
		return json_integer((json_int_t)value);
	return json_real(value);
}

static json_t *number_if(bool known, double value)
{
	return number(known ? value : NAN);
}

static json_t *distribution_json(const struct distribution *distribution)
{
	static const char *const keys[FIGURE_COUNT] = {
		"total", "mean", "stdev", "min", "p50", "p90", "p99", "p999", "max",
	};
	struct json_member members[FIGURE_COUNT + 1];

	for (int figure = 0; figure < FIGURE_COUNT; figure++) {
		bool is_empty_sum = figure == FIGURE_TOTAL && !distribution->count;

		members[figure].key = keys[figure];
		members[figure].value = number(is_empty_sum ? 0 : figure_of(distribution, figure));
	}
	members[FIGURE_COUNT] = (struct json_member){ "count", json_exact(distribution->count) };
	return json_from_members(members);
}

static json_t *histogram_json(const struct distribution *distribution)
{
	struct bins bins = bins_of(distribution);
	json_t *array = json_array();
	int failed = 0;

	for (size_t i = 0; i < bins.count; i++) {
		const struct json_member members[] = {
			{ "fromNs", number((double)bins.items[i].from_ns) },
			{ "belowNs", number((double)bins.items[i].below_ns) },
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
		{ "cpu", number(split.cpu) },
		{ "runqueue", number_if(capture_splits_waits(capture), split.runqueue) },
		{ "blocked", number_if(capture_splits_waits(capture), split.blocked) },
		{ "other", number(split.other) },
	};

	return json_from_members(members);
}

static json_t *function_json(const struct capture *capture,
			     const struct captured_function *function)
{
	const struct call_statistics *statistics = &function->statistics;
	const struct function_facts *facts = &function->facts;
	const struct json_member members[] = {
		{ "name", json_text(function->label) },
		{ "calls", json_exact(function->calls_seen) },
		{ "raised", json_exact(statistics->raised) },
		{ "wallNs", distribution_json(&statistics->wall) },
		{ "cpuNs", distribution_json(&statistics->cpu) },
		{ "covers", json_string(function_covers_all_calls(function) ? "all calls"
									    : "retained rows") },
		{ "callsPerSecond", number(call_rate(capture, function)) },
		{ "rowsRetained", json_exact(function->rows_retained) },
		{ "callsFiltered", json_exact(function->calls_filtered) },
		{ "callsLost", json_exact(facts->calls_lost) },
		{ "callsOpen", json_exact(function->calls_open) },
		{ "flagged", statistics_flags_to_json(statistics) },
		{ "splitNs", split_json(capture, statistics) },
		{ "histogram", histogram_json(&statistics->wall) },
		{ "probeCostNs",
		  number_if(facts->cost.per_call_ns, (double)facts->cost.per_call_ns) },
		{ "probeCostInRowNs",
		  number_if(facts->cost.in_row_ns, (double)facts->cost.in_row_ns) },
		{ "nearProbeCost", json_boolean(is_near_probe_cost(function)) },
		{ "file", json_text(facts->file) },
		{ "address",
		  facts->file ? json_sprintf("0x%" PRIx64, facts->address) : json_null() },
		{ "returns", json_text(facts->returns) },
		{ "note", json_text(facts->note) },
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

static json_t *capture_json(const struct capture *capture)
{
	const struct json_member members[] = {
		{ "program", json_text(capture->program) },
		{ "pid", json_exact(capture->pid) },
		{ "host", json_text(capture->host) },
		{ "comment", json_text(capture->comment) },
		{ "startedAt", json_text(capture->started_at) },
		{ "windowNs", number((double)(capture->finished_ns - capture->started_ns)) },
		{ "stopSignal", number_if(capture->stop_signal, capture->stop_signal) },
		{ "errors", errors_json(capture) },
		{ "blindIntervals", json_exact(capture->blind_interval_count) },
	};

	return json_from_members(members);
}

/* Takes `value`. Jansson leaves one control code unescaped, which can only be inside a string. */
static int print_value(FILE *to, const char *before, json_t *value)
{
	auto_free char *text = json_dumps(value, DUMP_FLAGS);

	json_decref(value);
	if (!text)
		return -ENOMEM;
	fputs(before, to);
	for (const char *at = text; *at; at++) {
		if (*at == DELETE)
			fputs("\\u007f", to);
		else
			fputc_unlocked(*at, to);
	}
	return 0;
}

int json_print_report(FILE *to, const struct profile *profile)
{
	if (print_value(to, "{\n  \"capture\": ", capture_json(profile->capture)))
		return -ENOMEM;
	fputs(",\n  \"functions\": [", to);
	for (size_t i = 0; i < profile->count; i++)
		if (print_value(to, i ? ",\n    " : "\n    ",
				function_json(profile->capture, profile->functions[i])))
			return -ENOMEM;
	fputs("\n  ]\n}\n", to);
	return 0;
}
