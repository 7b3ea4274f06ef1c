// SPDX-License-Identifier: MIT
#include "capture/entry_parse.h"

#include <inttypes.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "capture/format.h"
#include "capture/listed_files.h"
#include "capture/statistics_json.h"

#define MAX_STORED_COLUMNS 1024

static void read_books(const struct fields *entry, const struct capture *capture,
		       struct captured_function *function)
{
	enum presence ours = capture->from_observer ? OPTIONAL : REQUIRED;
	uint64_t dropped = field_count(entry, "rowsDropped", REQUIRED);
	uint64_t seen = field_count(entry, "callsSeen", REQUIRED);
	uint64_t retained = field_count(entry, "rowsRetained", REQUIRED);
	uint64_t ring = capture->from_observer ? capture->rows_asked
					       : field_count(entry, "ringRows", REQUIRED);

	function->calls_seen = seen;
	function->rows_retained = retained;
	function->ring_rows = ring;
	function->calls_filtered = field_count(entry, "callsFiltered", ours);
	function->facts.calls_lost = field_count(entry, "callsLost", ours);
	function->calls_open = field_count(entry, "callsOpen", ours);
	if (seen != retained + dropped)
		fields_reject(entry, "callsSeen", "is not rowsRetained + rowsDropped");
	if (retained != (seen < ring ? seen : ring))
		fields_reject(entry, "rowsRetained",
			      "is not what a ring of %" PRIu64 " rows keeps of %" PRIu64 " calls",
			      ring, seen);
}

static int read_open_calls(const struct fields *entry, struct captured_function *function)
{
	const json_t *calls = field_array(entry, "openCalls", OPTIONAL);

	if (calls && json_array_size(calls) != function->calls_open)
		fields_reject(entry, "callsOpen", "differs from the length of openCalls");
	for (size_t i = 0; i < json_array_size(calls); i++) {
		struct fields call = field_item(entry, "openCalls", i);
		const struct row row = {
			.start_ns = (int64_t)field_count(&call, "startMonoNs", REQUIRED),
			.tid = (int64_t)field_count(&call, "nativeTid", OPTIONAL),
			.pid = (int64_t)field_count(&call, "pid", OPTIONAL),
			.depth = (int64_t)field_count(&call, "depth", OPTIONAL),
		};

		if (!i || row.start_ns < function->oldest_open_ns)
			function->oldest_open_ns = row.start_ns;
		if (vec_push(&function->open_calls, row))
			return -ENOMEM;
	}
	return 0;
}

static void read_facts(const struct fields *entry, struct function_facts *facts)
{
	const char *address = field_text(entry, "address", OPTIONAL);
	char *end;

	facts->symbol = field_text(entry, "symbol", OPTIONAL);
	facts->file = field_text(entry, "file", OPTIONAL);
	facts->build_id = field_text(entry, "buildId", OPTIONAL);
	facts->returns = field_text(entry, "returns", OPTIONAL);
	facts->returns_reason = field_text(entry, "returnsReason", OPTIONAL);
	facts->note = field_text(entry, "note", OPTIONAL);
	facts->cost.per_call_ns = (int64_t)field_count(entry, "probeCostNs", OPTIONAL);
	facts->cost.in_row_ns = (int64_t)field_count(entry, "probeCostInRowNs", OPTIONAL);
	if (!address)
		return;
	errno = 0;
	facts->address = strtoull(address, &end, 16);
	if (!text_starts_with(address, "0x") || *end || errno)
		fields_reject(entry, "address", "is not a hexadecimal address");
}

/* An absent name is the first. */
static bool parse_name(const char *name, const char *const *names, size_t count,
		       unsigned int *index)
{
	for (*index = 0; *index < count; ++*index)
		if (!name || !strcmp(name, names[*index]))
			return true;
	*index = 0;
	return false;
}

static int read_samples(const struct fields *root, struct captured_function *function)
{
	struct fields all_names = field_object(root, "sampleColumns", REQUIRED);
	struct fields all_types = field_object(root, "sampleTypes", OPTIONAL);
	const json_t *names = field_text_array(&all_names, function->label, OPTIONAL);
	const json_t *types = field_text_array(&all_types, function->label, OPTIONAL);

	if (types && json_array_size(types) != json_array_size(names))
		fields_reject(&all_types, function->label,
			      "does not have one type for each of its sampleColumns");
	if (json_array_size(names) > MAX_STORED_COLUMNS)
		fields_reject(&all_names, function->label, "has too many columns");
	for (size_t i = 0; i < json_array_size(names) && !fields_failed(root); i++) {
		struct sample_column sample = { .name = json_string_value(
							json_array_get(names, i)) };
		const char *type = json_string_value(json_array_get(types, i));
		unsigned int kind;

		if (!parse_name(type, sample_kind_names, ARRAY_SIZE(sample_kind_names), &kind))
			fields_reject(&all_types, function->label,
				      "has a type other than signed, unsigned or string");
		sample.type = kind;
		vec_for_each(earlier, &function->samples)
			if (!strcmp(earlier->name, sample.name))
				fields_reject(&all_names, function->label, "names a column twice");
		if (vec_push(&function->samples, sample))
			return -ENOMEM;
	}
	return 0;
}

/* The observer has one width for all functions, and pads its rows. */
static void read_width(const struct fields *entry, const struct fields *root,
		       const struct capture *capture, struct captured_function *function)
{
	struct fields format = field_object(root, "binaryFormat", REQUIRED);
	const struct fields *holder = capture->from_observer ? &format : entry;
	size_t named = capture->base_columns.count + function->samples.count;

	function->columns = field_count(holder, "columnsPerRow", REQUIRED);
	if (function->columns > MAX_STORED_COLUMNS)
		fields_reject(holder, "columnsPerRow", "is more than %d", MAX_STORED_COLUMNS);
	if (function->columns < named || (function->columns > named && !capture->from_observer))
		fields_reject(holder, "columnsPerRow",
			      "does not match the %zu baseColumns and sampleColumns", named);
}

static void read_file_entry(const struct fields *entry, const struct capture *capture,
			    struct captured_function *function)
{
	const char *path = field_text(entry, "path", function->rows_retained ? REQUIRED : OPTIONAL);
	const char *sha256 = field_text(entry, "sha256", path ? REQUIRED : OPTIONAL);
	uint64_t bytes = field_count(entry, "bytes", path ? REQUIRED : OPTIONAL);

	if (!path)
		return;
	/* The observer's paths are absolute, and go stale when the capture is moved. */
	function->path = capture->from_observer ? text_base_name(path) : path;
	function->sha256 = sha256;
	listed_file_check_keys(entry, function->path, sha256);
	if (bytes != (wide_sum)function->ring_rows * function->columns * sizeof(int64_t))
		fields_reject(entry, "bytes", "is not the size of %" PRIu64 " rows of %zu columns",
			      function->ring_rows, function->columns);
}

static void read_shape(const struct fields *entry, struct captured_function *function)
{
	const json_t *unread = field_array(entry, "samplesUnread", OPTIONAL);
	unsigned int kind;

	if (!parse_name(field_text(entry, "kind", OPTIONAL), function_kind_names,
			ARRAY_SIZE(function_kind_names), &kind))
		fields_reject(entry, "kind", "is not function, step, cycle or span");
	function->kind = kind;
	function->where = field_text(entry, "where", OPTIONAL);
	function->strings_not_kept = field_count(entry, "stringsNotKept", OPTIONAL);
	if (unread && json_array_size(unread) != function->samples.count)
		fields_reject(entry, "samplesUnread",
			      "does not have one count for each of its sampleColumns");
	for (size_t i = 0; unread && i < function->samples.count; i++) {
		wide_sum count = whole_of(entry, "samplesUnread", json_array_get(unread, i));

		if (count > function->calls_seen)
			fields_reject(entry, "samplesUnread", "has a count above callsSeen");
		function->samples.items[i].unread = (uint64_t)count;
	}
}

static void read_counters(const struct fields *entry, struct captured_function *function)
{
	struct fields counters = field_object(entry, "counters", OPTIONAL);

	vec_for_each(column, &function->samples) {
		struct fields counter = field_object(&counters, column->name, OPTIONAL);
		struct counter_totals *totals = &column->totals;

		if (!counter.object)
			continue;
		column->is_counter = true;
		totals->calls = function->calls_seen - column->unread;
		totals->total = field_sum(&counter, "total", REQUIRED);
		totals->max = field_count(&counter, "max", REQUIRED);
		if (totals->total < totals->max ||
		    totals->total > (wide_sum)totals->max * totals->calls)
			fields_reject(&counter, NULL, "has a total and a max that disagree");
	}
}

static void read_slowest(const struct fields *entry, const struct capture *capture,
			 struct captured_function *function)
{
	uint64_t rows = field_count(entry, "slowestRows", OPTIONAL);
	uint64_t offset = field_count(entry, "slowestOffset", rows ? REQUIRED : OPTIONAL);

	if (rows > function->calls_seen - function->rows_retained ||
	    (rows && capture->from_observer))
		fields_reject(entry, "slowestRows",
			      "is more than the dropped rows that could be kept");
	if (offset % sizeof(int64_t) ||
	    offset + (wide_sum)rows * function->columns * sizeof(int64_t) >
		    capture->slowest_file.bytes)
		fields_reject(entry, "slowestOffset",
			      "is not a place for its rows in the file of slowest calls");
	function->slowest_rows = rows;
	function->slowest_offset = offset;
}

int entry_parse(const struct fields *timing, const struct capture *capture,
		struct captured_function *function)
{
	struct fields entry = field_object(timing, function->label, REQUIRED);
	struct fields statistics = field_object(&entry, "statistics", OPTIONAL);

	read_books(&entry, capture, function);
	read_facts(&entry, &function->facts);
	if (read_open_calls(&entry, function) || read_samples(timing->parent, function))
		return -ENOMEM;
	read_width(&entry, timing->parent, capture, function);
	read_file_entry(&entry, capture, function);
	read_shape(&entry, function);
	read_counters(&entry, function);
	read_slowest(&entry, capture, function);
	if (!statistics.object)
		return 0;
	return statistics_from_json(&statistics, function->calls_seen, &function->statistics);
}
