// SPDX-License-Identifier: MIT
#include <sys/utsname.h>

#include "base/clock.h"
#include "output/json_document.h"
#include "report/figures.h"
#include "stat/result_report.h"

static const char *const quantity_keys[QUANTITY_EVENT] = {
	[QUANTITY_WALL] = "wallNs",
	[QUANTITY_USER] = "userNs",
	[QUANTITY_SYSTEM] = "systemNs",
	[QUANTITY_PEAK] = "peakMemoryBytes",
};

static json_t *ratio_json(const struct stat_result *result, size_t benchmark, size_t quantity)
{
	struct change change;

	if (!result_change(result, benchmark, quantity, &change))
		return json_null();
	return json_pack("{sos[oo]}", "value", json_plain_figure(change.after / change.before),
			 "interval", json_plain_figure(1 + change.low_percent / 100),
			 json_plain_figure(1 + change.high_percent / 100));
}

static json_t *quantity_json(const struct stat_result *result, size_t benchmark, size_t quantity)
{
	auto_cleanup(distribution_free) struct distribution values = { 0 };
	json_t *object;

	if (result_summary(result, benchmark, quantity, &values))
		return NULL;
	if (!values.count)
		return json_null();
	object = distribution_figures_json(&values);
	return json_unless_failed(
		object,
		json_object_set_new(object, "ratio", ratio_json(result, benchmark, quantity)));
}

static json_t *event_json(const struct stat_result *result, size_t benchmark, size_t index)
{
	const struct planned_event *event = &result->events[index];
	bool is_clock = event_is_clock(&event->event);
	json_t *figures = quantity_json(result, benchmark, QUANTITY_EVENT + index);
	bool is_counted = json_is_object(figures);
	const struct json_member members[] = {
		{ "status", json_string(result_event_status(event, is_counted)) },
		{ "reason",
		  json_text(is_counted ? NULL : result_event_reason(result, benchmark, event)) },
		{ "unit", json_string(is_clock ? "ns" : "count") },
		{ "userOnly", json_boolean(is_counted && event->event.user_only && !is_clock) },
		{ "mean", json_null() },
	};
	json_t *object = json_from_members(members);

	return json_unless_failed(object,
				  is_counted ? json_object_update_new(object, figures) : !figures);
}

static json_t *counters_json(const struct stat_result *result, size_t benchmark)
{
	json_t *object = json_object();
	int failed = 0;

	for (size_t i = 0; i < result->event_count; i++)
		failed |= json_object_set_new(object, result->events[i].event.name,
					      event_json(result, benchmark, i));
	return json_unless_failed(object, failed);
}

static json_t *run_counters_json(const struct stat_result *result, const struct timed_run *run)
{
	json_t *object = json_object();
	int failed = 0;
	uint64_t value;

	for (size_t i = 0; i < result->event_count; i++)
		if (result->events[i].status == EVENT_COUNTED &&
		    result->events[i].pass == run->pass)
			failed |= json_object_set_new(
				object, result->events[i].event.name,
				run_value(result, run, QUANTITY_EVENT + i, &value)
					? json_exact(value)
					: json_null());
	return json_unless_failed(object, failed);
}

static json_t *run_json(const struct stat_result *result, const struct timed_run *run)
{
	json_t *object = json_pack("{sssI}", "tool", tool_names[run->tool], "order",
				   (json_int_t)(run - result->runs));
	int failed = 0;
	uint64_t value;

	for (size_t quantity = 0; quantity < QUANTITY_EVENT; quantity++)
		if (run_value(result, run, quantity, &value))
			failed |= json_object_set_new(object, quantity_keys[quantity],
						      json_exact(value));
	if (run->tool == TOOL_COUNTERS)
		failed |= json_object_set_new(object, "counters", run_counters_json(result, run));
	return json_unless_failed(object, failed);
}

static json_t *runs_json(const struct stat_result *result, size_t benchmark)
{
	json_t *array = json_array();
	int failed = 0;

	for (size_t i = 0; i < result->run_count; i++)
		if (result->runs[i].benchmark == benchmark)
			failed |= json_array_append_new(array, run_json(result, &result->runs[i]));
	return json_unless_failed(array, failed);
}

static json_t *failure_json(const struct stat_failure *failure)
{
	if (!failure->stage)
		return json_null();
	return json_pack(
		"{sssisososo}", "stage", failure->stage, "exitStatus", failure->exit_status,
		"signal", json_figure_if(failure->signal_number, failure->signal_number), "message",
		json_text(failure->message), "stderr", json_text(failure->error_output ?: ""));
}

static json_t *params_json(const struct stat_request *request, const struct benchmark *benchmark)
{
	json_t *object = json_object();
	int failed = 0;

	for (size_t i = 0; i < request->params.count; i++)
		if (benchmark->params[i])
			failed |= json_object_set_new(object, request->params.items[i].name,
						      json_text(benchmark->params[i]));
	return json_unless_failed(object, failed);
}

static json_t *settings_json(const struct benchmark *benchmark)
{
	json_t *array = json_array();
	int failed = 0;

	for (char *const *setting = benchmark->settings; *setting; setting++)
		failed |= json_array_append_new(array, json_text(*setting));
	return json_unless_failed(array, failed);
}

static json_t *command_json(const struct stat_result *result, size_t index)
{
	const struct benchmark *benchmark = &result->benchmarks.items[index];
	const struct findings *findings = &result->findings[index];
	size_t baseline = result_baseline(result, index);
	bool has_text =
		findings->executable && !findings->no_text_reason && !findings->failure.stage;
	const struct json_member members[] = {
		{ "command", json_text(benchmark->text) },
		{ "name", json_text(benchmark->name) },
		{ "params", params_json(result->request, benchmark) },
		{ "env", settings_json(benchmark) },
		{ "baseline",
		  json_text(baseline == index ? NULL : result->benchmarks.items[baseline].name) },
		{ "failure", failure_json(&findings->failure) },
		{ quantity_keys[QUANTITY_WALL], quantity_json(result, index, QUANTITY_WALL) },
		{ quantity_keys[QUANTITY_USER], quantity_json(result, index, QUANTITY_USER) },
		{ quantity_keys[QUANTITY_SYSTEM], quantity_json(result, index, QUANTITY_SYSTEM) },
		{ quantity_keys[QUANTITY_PEAK], quantity_json(result, index, QUANTITY_PEAK) },
		{ "peakMemoryIsUpperBound", json_boolean(result_peak_is_bound(result, index)) },
		{ "counters", counters_json(result, index) },
		{ "callgrindInstructions",
		  findings->has_instructions ? json_exact(findings->instructions) : json_null() },
		{ "callgrindUncountedProcesses", json_exact(findings->uncounted_processes) },
		{ "callgrindBeginsAtExec", json_boolean(findings->lacks_start) },
		{ "executable", json_text(findings->executable) },
		{ "textBytes", has_text ? json_exact(findings->text_bytes) : json_null() },
		{ "textBytesReason", json_text(findings->no_text_reason) },
		{ "runs", runs_json(result, index) },
	};

	return json_from_members(members);
}

static json_t *time_json(int64_t realtime_ns)
{
	time_t seconds = realtime_ns / NS_PER_SECOND;
	char text[32];
	struct tm utc;

	if (!gmtime_r(&seconds, &utc) || !strftime(text, sizeof(text), "%FT%TZ", &utc))
		return json_null();
	return json_string(text);
}

static json_t *result_json(const struct stat_result *result, const struct utsname *machine)
{
	const struct stat_request *request = result->request;
	json_t *commands = json_array();
	json_t *tools = json_array();
	const struct json_member members[] = {
		{ "formatVersion", json_integer(STAT_FORMAT_VERSION) },
		{ "kind", json_string("uprof stat") },
		{ "uprofVersion", json_string(UPROF_VERSION) },
		{ "host", json_text(machine->nodename) },
		{ "kernel", json_text(machine->release) },
		{ "startedAt", time_json(result->started_realtime_ns) },
		{ "tools", tools },
		{ "repeat", json_exact(request->repeat) },
		{ "warmup", json_exact(request->warmup) },
		{ "cpus", json_text(request->cpu_list) },
		{ "stopSignal", json_figure_if(result->stop_signal, result->stop_signal) },
		{ "commands", commands },
	};
	int failed = 0;

	for (int tool = 0; tool < TOOL_COUNT; tool++)
		if (request->tools[tool])
			failed |= json_array_append_new(tools, json_string(tool_names[tool]));
	for (size_t i = 0; i < result->benchmarks.count; i++)
		failed |= json_array_append_new(commands, command_json(result, i));
	return json_unless_failed(json_from_members(members), failed);
}

int stat_print_json(FILE *to, const struct stat_result *result)
{
	struct utsname machine = { 0 };

	uname(&machine);
	if (json_print_indented(to, result_json(result, &machine)))
		return -ENOMEM;
	fputc('\n', to);
	return 0;
}
