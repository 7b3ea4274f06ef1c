// SPDX-License-Identifier: MIT
#include "capture/manifest_build.h"

#include <inttypes.h>
#include <sys/utsname.h>

#include "base/cleanup.h"
#include "capture/format.h"
#include "capture/json_values.h"
#include "capture/statistics_json.h"
#include "capture/wall_clock.h"

static json_t *text_array(const char *const *texts, size_t count)
{
	json_t *array = json_array();
	int failed = 0;

	for (size_t i = 0; i < count; i++)
		failed |= json_array_append_new(array, json_text(texts[i]));
	return json_unless_failed(array, failed);
}

static json_t *command_line(char *const *words)
{
	size_t count = 0;

	while (words && words[count])
		count++;
	return text_array((const char *const *)words, count);
}

static json_t *sample_names(const struct function_shape *shape)
{
	return text_array(shape->names, shape->column_count);
}

static json_t *sample_types(const struct function_shape *shape)
{
	const char *names[ROW_SAMPLE_FLAG_COUNT];

	for (size_t i = 0; i < shape->column_count; i++)
		names[i] = sample_kind_names[shape->kinds[i]];
	return text_array(names, shape->column_count);
}

static json_t *list_by_label(const struct recording *recording,
			     json_t *(*list)(const struct function_shape *shape))
{
	json_auto_t *none = json_array();
	json_t *lists = json_object();
	int failed = 0;

	for (size_t i = 0; i < recording->functions.count; i++) {
		const struct recorded_function *function = &recording->functions.items[i];

		failed |= json_set_unique(lists, function->label,
					  function->shape ? list(&function->shape->given)
							  : json_incref(none));
	}
	return json_unless_failed(lists, failed);
}

static json_t *listed_file(const struct written_file *file)
{
	if (!*file->name)
		return json_null();
	return json_pack("{sssoss}", "path", file->name, "bytes", json_exact(file->bytes), "sha256",
			 file->checksum.text);
}

static json_t *sections(const struct recording *recording, const struct written_files *files)
{
	json_t *object = json_object();
	int failed = 0;

	for (size_t i = 0; i < recording->sections.count; i++) {
		const struct recorded_section *section = &recording->sections.items[i];
		json_t *facts = json_copy(section->facts);

		failed |= json_object_set_new(facts, "file", listed_file(&files->sections[i]));
		failed |= json_object_set_new(object, section->name, facts);
	}
	return json_unless_failed(object, failed);
}

static json_t *sources(const struct recording *recording)
{
	json_t *object = json_object();
	int failed = 0;

	for (size_t i = 0; i < recording->sources.count; i++) {
		const struct recorded_source *source = &recording->sources.items[i];
		const char *checksum = source->checksum.text;

		failed |= json_set_unique(object, source->path,
					  json_text(*checksum ? checksum : NULL));
	}
	return json_unless_failed(object, failed);
}

static json_t *thread_names(const struct recording *recording)
{
	json_t *names = json_object();
	int failed = 0;

	for (size_t i = 0; i < recording->threads.count; i++) {
		const struct recorded_thread *thread = &recording->threads.items[i];
		char tid[24];

		snprintf(tid, sizeof(tid), "%" PRId64, thread->tid);
		failed |= json_object_set_new(names, tid, json_text(thread->name));
	}
	return json_unless_failed(names, failed);
}

static json_t *blind_intervals(const struct recording *recording)
{
	json_t *array = json_array();
	int failed = 0;

	for (size_t i = 0; i < recording->blind_intervals.count; i++) {
		const struct blind_interval *blind = &recording->blind_intervals.items[i];
		const struct json_member members[] = {
			{ "pid", json_integer(blind->pid) },
			{ "startMonoNs", json_exact(blind->start_ns) },
			{ "endMonoNs", json_exact(blind->end_ns) },
			{ "cause", json_text(blind->cause) },
		};

		failed |= json_array_append_new(array, json_from_members(members));
	}
	return json_unless_failed(array, failed);
}

static json_t *error_counts(const struct recording *recording)
{
	json_t *counts = json_object();
	int failed = 0;

	for (size_t i = 0; i < recording->errors.count; i++) {
		const struct recorded_error *error = &recording->errors.items[i];

		failed |= json_set_unique(counts, error->cause, json_exact(error->count));
	}
	return json_unless_failed(counts, failed);
}

static json_t *error_advice(const struct recording *recording)
{
	json_t *advice = json_object();
	int failed = 0;

	for (size_t i = 0; i < recording->errors.count; i++) {
		const struct recorded_error *error = &recording->errors.items[i];

		failed |= json_set_unique(advice, error->cause, json_text(error->advice));
	}
	return json_unless_failed(advice, failed);
}

static json_t *flag_names(void)
{
	json_t *names = text_array(row_flag_names, ROW_FLAG_COUNT);
	int failed = 0;

	for (int i = 0; i < ROW_SAMPLE_FLAG_COUNT; i++)
		failed |= json_array_append_new(names, json_sprintf("sample%dUnread", i));
	return json_unless_failed(names, failed);
}

/*
 * Scripts subtract the window's ends, so they stay numbers past 2^53, after 104 days of uptime.
 * Each then moves outwards to a value that a double holds, and so survives any JSON tool.
 */
static json_t *window_end(int64_t ns, bool is_finish)
{
	int64_t step = 1;

	while ((uint64_t)ns / step >= LARGEST_JSON_INTEGER)
		step *= 2;
	return json_integer((ns / step + (is_finish && ns % step)) * step);
}

static json_t *binary_format(void)
{
	const struct json_member members[] = {
		{ "byteorder", json_string(NATIVE_BYTE_ORDER) },
		{ "scalarBytes", json_integer(sizeof(int64_t)) },
		{ "flags", flag_names() },
	};

	return json_from_members(members);
}

static struct utsname this_system(void)
{
	struct utsname system = { 0 };

	uname(&system);
	return system;
}

json_t *manifest_build_head(const struct recording *recording, const struct capture_facts *facts,
			    const struct written_files *files)
{
	const struct utsname system = this_system();
	const struct json_member members[] = {
		{ "formatVersion", json_integer(CAPTURE_FORMAT_VERSION) },
		{ "kind", json_string("uprof") },
		{ "uprofVersion", json_string(UPROF_VERSION) },
		{ "program", json_text(facts->program) },
		{ "pid", json_integer(facts->pid) },
		{ "comment", json_text(facts->comment) },
		{ "commandLine", command_line(facts->command_line) },
		{ "host", json_text(system.nodename) },
		{ "kernel", json_text(system.release) },
		{ "linkKind", json_text(facts->link_kind) },
		{ "startedAt", wall_clock_json(facts->started_realtime_ns) },
		{ "startedMonoNs", window_end(facts->started_ns, false) },
		{ "finishedMonoNs", window_end(facts->finished_ns, true) },
		{ "stopSignal",
		  facts->stop_signal ? json_integer(facts->stop_signal) : json_null() },
		{ "rowsPerPhaseMaximum", json_exact(recording->limits.rows) },
		{ "memoryBytesMaximum", json_exact(recording->limits.memory_bytes) },
		{ "slowestMaximum", json_exact(recording->limits.slowest) },
		{ "slowerThanNs",
		  facts->slower_than_ns ? json_exact(facts->slower_than_ns) : json_null() },
		{ "strings", listed_file(&files->strings) },
		{ "slowest", listed_file(&files->slowest) },
		{ SECTIONS_KEY, sections(recording, files) },
		{ "baseColumns", text_array(base_column_names, ROW_COLUMNS) },
		{ "sampleColumns", list_by_label(recording, sample_names) },
		{ "sampleTypes", list_by_label(recording, sample_types) },
		{ "binaryFormat", binary_format() },
		{ "sources", sources(recording) },
		{ "threadNames", thread_names(recording) },
		{ "observerErrors", error_counts(recording) },
		{ "observerAdvice", error_advice(recording) },
		{ "blindIntervalCount", json_exact(recording->blind_interval_count) },
		{ "blindIntervals", blind_intervals(recording) },
	};

	return json_from_members(members);
}

static json_t *open_calls(const struct recorded_function *function)
{
	json_t *array = json_array();
	int failed = 0;

	for (size_t i = 0; i < function->open_calls.count; i++) {
		const struct open_call *call = &function->open_calls.items[i];
		const struct json_member members[] = {
			{ "nativeTid", json_integer(call->tid) },
			{ "pid", json_integer(call->pid) },
			{ "depth", json_integer(call->depth) },
			{ "startMonoNs", json_exact(call->start_ns) },
		};

		failed |= json_array_append_new(array, json_from_members(members));
	}
	return json_unless_failed(array, failed);
}

/* Null if memory ran out on the way; a report then falls back on the rows, and says so. */
static json_t *function_statistics(const struct recorded_function *function)
{
	auto_cleanup(statistics_free) struct call_statistics statistics = { 0 };

	if (!function->calls_seen || recorded_function_statistics(function, &statistics))
		return json_null();
	return statistics_to_json(&statistics);
}

static json_t *measured_cost(int64_t ns)
{
	return ns > 0 ? json_integer(ns) : json_null();
}

static json_t *unread_counts(const struct recorded_shape *shape)
{
	json_t *array = json_array();
	int failed = 0;

	for (size_t i = 0; i < shape->given.column_count; i++)
		failed |= json_array_append_new(array, json_exact(shape->unread[i]));
	return json_unless_failed(array, failed);
}

static json_t *counter_totals_json(const struct recorded_shape *shape)
{
	const struct function_shape *given = &shape->given;
	json_t *object = json_object();
	int failed = 0;

	for (size_t i = given->column_count - given->counter_count; i < given->column_count; i++)
		failed |= json_object_set_new(object, given->names[i],
					      json_pack("{soso}", "total",
							json_exact(shape->totals[i].total), "max",
							json_exact(shape->totals[i].max)));
	return json_unless_failed(object, failed);
}

/* These keys are left out where they would say nothing, to keep thousands of entries small. */
static json_t *with_optional_keys(json_t *entry, const struct recorded_function *function,
				  uint64_t slowest_offset)
{
	const struct recorded_shape *shape = function->shape;
	int failed = 0;

	if (slowest_count(function)) {
		failed |= json_object_set_new(entry, "slowestRows",
					      json_exact(slowest_count(function)));
		failed |= json_object_set_new(entry, "slowestOffset", json_exact(slowest_offset));
	}
	if (shape) {
		failed |= json_object_set_new(entry, "kind",
					      json_string(function_kind_names[shape->given.kind]));
		failed |= json_object_set_new(entry, "where", json_text(shape->given.where));
		failed |= json_object_set_new(entry, "samplesUnread", unread_counts(shape));
		failed |= json_object_set_new(entry, "stringsNotKept",
					      json_exact(shape->strings_not_kept));
	}
	if (shape && shape->given.counter_count)
		failed |= json_object_set_new(entry, "counters", counter_totals_json(shape));
	return json_unless_failed(entry, failed);
}

json_t *manifest_build_function(const struct recorded_function *function,
				const struct written_file *file, uint64_t slowest_offset)
{
	const struct function_facts *facts = &function->facts;
	uint64_t rows = function->ring.count;
	const struct json_member members[] = {
		{ "callsSeen", json_exact(function->calls_seen) },
		{ "rowsRetained", json_exact(rows) },
		{ "rowsDropped", json_exact(function->calls_seen - rows) },
		{ "callsFiltered", json_exact(facts->calls_filtered) },
		{ "callsLost", json_exact(facts->calls_lost) },
		{ "callsOpen", json_exact(function->open_calls.count) },
		{ "ringRows", json_exact(rows) },
		{ "columnsPerRow", json_exact(ROW_COLUMNS + function->ring.samples) },
		{ "path", json_text(rows ? file->name : NULL) },
		{ "bytes", json_exact(file->bytes) },
		{ "sha256", json_text(rows ? file->checksum.text : NULL) },
		{ "symbol", json_text(facts->symbol) },
		{ "file", json_text(facts->file) },
		{ "buildId", json_text(facts->build_id) },
		{ "address", json_sprintf("0x%" PRIx64, facts->address) },
		{ "returns", json_text(facts->returns) },
		{ "returnsReason", json_text(facts->returns_reason) },
		{ "probeCostNs", measured_cost(facts->cost.per_call_ns) },
		{ "probeCostInRowNs", measured_cost(facts->cost.in_row_ns) },
		{ "note", json_text(facts->note) },
		{ "openCalls", open_calls(function) },
		{ "statistics", function_statistics(function) },
	};

	return with_optional_keys(json_from_members(members), function, slowest_offset);
}
