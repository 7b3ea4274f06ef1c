// SPDX-License-Identifier: MIT
#include "capture/manifest_parse.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "capture/checksum.h"
#include "capture/format.h"
#include "capture/json_file.h"
#include "capture/statistics_json.h"

#define MOST_COLUMNS 1024
#define HEX_DIGITS "0123456789abcdefABCDEF"

/* Functions here return 0 or -ENOMEM, and leave faults in their `fields`. */

static bool names_match(const json_t *array, const char *const *names, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const char *name = json_string_value(json_array_get(array, i));

		if (!name || strcmp(name, names[i]) != 0)
			return false;
	}
	return true;
}

static void read_header(const struct fields *root, struct capture *capture)
{
	const char *kind = field_text(root, "kind", REQUIRED);
	uint64_t stop_signal = field_count(root, "stopSignal", OPTIONAL);

	if (kind && !capture->from_observer && strcmp(kind, "uprof") != 0)
		fields_reject(root, "kind", "is not \"uprof\"");
	if (stop_signal >= NSIG)
		fields_reject(root, "stopSignal", "is not a signal number");
	capture->stop_signal = (int)stop_signal;
	capture->program = capture->from_observer ? kind : field_text(root, "program", OPTIONAL);
	capture->comment = field_text(root, "comment", OPTIONAL);
	capture->host = field_text(root, "host", OPTIONAL);
	capture->started_at = field_text(root, "startedAt", OPTIONAL);
	capture->pid = (int64_t)field_count(root, "pid", OPTIONAL);
	capture->rows_asked = field_count(root, "rowsPerPhaseMaximum", REQUIRED);
	capture->started_ns = (int64_t)field_count(root, "startedMonoNs", REQUIRED);
	capture->finished_ns = (int64_t)field_count(root, "finishedMonoNs", REQUIRED);
	if (capture->finished_ns < capture->started_ns)
		fields_reject(root, "finishedMonoNs", "is before startedMonoNs");
}

static void check_text_values(const struct fields *root, const char *key)
{
	struct fields object = field_object(root, key, OPTIONAL);
	const char *name;
	json_t *value;

	json_object_foreach(object.object, name, value)
		field_text(&object, name, OPTIONAL);
}

static int read_layout(const struct fields *root, struct capture *capture)
{
	struct fields format = field_object(root, "binaryFormat", REQUIRED);
	const char *order = field_text(&format, "byteorder", REQUIRED);
	const json_t *flags = field_text_array(&format, "flags", OPTIONAL);
	const json_t *columns = field_text_array(root, "baseColumns", REQUIRED);

	if (order && strcmp(order, "little") != 0 && strcmp(order, "big") != 0)
		fields_reject(&format, "byteorder", "is neither \"little\" nor \"big\"");
	capture->swap_bytes = order && strcmp(order, NATIVE_BYTE_ORDER) != 0;
	if (field_count(&format, "scalarBytes", REQUIRED) != sizeof(int64_t))
		fields_reject(&format, "scalarBytes", "is not 8");
	if (flags && !names_match(flags, row_flag_names, ROW_FLAG_COUNT))
		fields_reject(&format, "flags", "does not start with the flags of this format");
	if (capture->from_observer && json_array_size(columns) > OBSERVER_COLUMNS)
		fields_reject(root, "formatVersion", "is missing");
	if (!names_match(columns, base_column_names,
			 capture->from_observer ? OBSERVER_COLUMNS : ROW_COLUMNS))
		fields_reject(root, "baseColumns",
			      "does not start with the columns of this format");
	for (size_t i = 0; i < json_array_size(columns); i++)
		if (vec_push(&capture->base_columns, json_string_value(json_array_get(columns, i))))
			return -ENOMEM;
	return 0;
}

static int compare_causes(const void *left, const void *right)
{
	return strcmp(((const struct captured_error *)left)->cause,
		      ((const struct captured_error *)right)->cause);
}

static int read_errors(const struct fields *root, struct capture *capture)
{
	struct fields counts = field_object(root, "observerErrors", REQUIRED);
	struct fields advice = field_object(root, "observerAdvice", OPTIONAL);
	const char *cause;
	json_t *value;

	json_object_foreach(counts.object, cause, value) {
		struct captured_error error = {
			.cause = cause,
			.advice = field_text(&advice, cause, OPTIONAL),
			.count = field_count(&counts, cause, REQUIRED),
		};

		if (error.count && vec_push(&capture->errors, error))
			return -ENOMEM;
	}
	if (capture->errors.count)
		qsort(capture->errors.items, capture->errors.count, sizeof(struct captured_error),
		      compare_causes);
	return 0;
}

static struct fields list_item(const struct fields *parent, const char *key, size_t index)
{
	return (struct fields){
		.object = json_array_get(json_object_get(parent->object, key), index),
		.parent = parent,
		.key = key,
		.fault = parent->fault,
	};
}

static int read_blind_intervals(const struct fields *root, struct capture *capture)
{
	size_t listed = json_array_size(field_array(root, "blindIntervals", OPTIONAL));
	uint64_t counted = field_count(root, "blindIntervalCount", OPTIONAL);

	capture->blind_interval_count = counted > listed ? counted : listed;
	for (size_t i = 0; i < listed; i++) {
		struct fields item = list_item(root, "blindIntervals", i);
		struct blind_interval blind = {
			.pid = (int64_t)field_count(&item, "pid", REQUIRED),
			.start_ns = (int64_t)field_count(&item, "startMonoNs", REQUIRED),
			.end_ns = (int64_t)field_count(&item, "endMonoNs", REQUIRED),
			.cause = field_text(&item, "cause", OPTIONAL),
		};

		if (vec_push(&capture->blind_intervals, blind))
			return -ENOMEM;
	}
	return 0;
}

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

static void read_open_calls(const struct fields *entry, struct captured_function *function)
{
	const json_t *calls = field_array(entry, "openCalls", OPTIONAL);

	if (calls && json_array_size(calls) != function->calls_open)
		fields_reject(entry, "callsOpen", "differs from the length of openCalls");
	for (size_t i = 0; i < json_array_size(calls); i++) {
		struct fields call = list_item(entry, "openCalls", i);
		int64_t start_ns = (int64_t)field_count(&call, "startMonoNs", REQUIRED);

		if (!i || start_ns < function->oldest_open_ns)
			function->oldest_open_ns = start_ns;
	}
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

static bool parse_sample_type(const char *name, enum sample_type *type)
{
	static const char *const names[] = {
		[SAMPLE_SIGNED] = "signed",
		[SAMPLE_UNSIGNED] = "unsigned",
		[SAMPLE_STRING] = "string",
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		*type = (enum sample_type)i;
		if (!strcmp(name, names[i]))
			return true;
	}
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
	if (json_array_size(names) > MOST_COLUMNS)
		fields_reject(&all_names, function->label, "has too many columns");
	for (size_t i = 0; i < json_array_size(names) && !fields_failed(root); i++) {
		struct sample_column sample = { .name = json_string_value(
							json_array_get(names, i)) };
		const char *type = json_string_value(json_array_get(types, i));

		if (type && !parse_sample_type(type, &sample.type))
			fields_reject(&all_types, function->label,
				      "has a type other than signed, unsigned or string");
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
	if (function->columns > MOST_COLUMNS)
		fields_reject(holder, "columnsPerRow", "is more than %d", MOST_COLUMNS);
	if (function->columns < named || (function->columns > named && !capture->from_observer))
		fields_reject(holder, "columnsPerRow",
			      "does not match the %zu baseColumns and sampleColumns", named);
}

static bool stays_in_folder(const char *path)
{
	return *path && *path != '/' && strcmp(path, "..") != 0 && !text_starts_with(path, "../") &&
	       !strstr(path, "/../") && !text_ends_with(path, "/..");
}

static void read_file_entry(const struct fields *entry, const struct capture *capture,
			    struct captured_function *function)
{
	const size_t digits = sizeof(struct checksum) - 1;
	const char *path = field_text(entry, "path", function->rows_retained ? REQUIRED : OPTIONAL);
	const char *sha256 = field_text(entry, "sha256", path ? REQUIRED : OPTIONAL);
	uint64_t bytes = field_count(entry, "bytes", path ? REQUIRED : OPTIONAL);

	if (!path)
		return;
	/* The observer's paths are absolute, and go stale when the capture is moved. */
	function->path = capture->from_observer ? text_base_name(path) : path;
	function->sha256 = sha256;
	if (!stays_in_folder(function->path))
		fields_reject(entry, "path", "is not a file within the capture's folder");
	if (sha256 && (strspn(sha256, HEX_DIGITS) != digits || sha256[digits]))
		fields_reject(entry, "sha256", "is not 64 hexadecimal digits");
	if (bytes != (wide_sum)function->ring_rows * function->columns * sizeof(int64_t))
		fields_reject(entry, "bytes", "is not the size of %" PRIu64 " rows of %zu columns",
			      function->ring_rows, function->columns);
}

static int read_function(const struct fields *timing, const struct capture *capture,
			 struct captured_function *function)
{
	struct fields entry = field_object(timing, function->label, REQUIRED);
	struct fields statistics = field_object(&entry, "statistics", OPTIONAL);

	read_books(&entry, capture, function);
	read_open_calls(&entry, function);
	read_facts(&entry, &function->facts);
	if (read_samples(timing->parent, function))
		return -ENOMEM;
	read_width(&entry, timing->parent, capture, function);
	read_file_entry(&entry, capture, function);
	if (!statistics.object)
		return 0;
	return statistics_from_json(&statistics, function->calls_seen, &function->statistics);
}

static int compare_labels(const void *left, const void *right)
{
	return strcmp(((const struct captured_function *)left)->label,
		      ((const struct captured_function *)right)->label);
}

static int read_functions(const struct fields *root, struct capture *capture)
{
	struct fields timing = field_object(root, "timing", REQUIRED);
	struct fields samples = field_object(root, "sampleColumns", REQUIRED);
	const char *label;
	json_t *value;

	json_object_foreach(timing.object, label, value) {
		if (fields_failed(root))
			return 0;
		if (vec_push(&capture->functions, (struct captured_function){ .label = label }) ||
		    read_function(&timing, capture,
				  &capture->functions.items[capture->functions.count - 1]))
			return -ENOMEM;
	}
	json_object_foreach(samples.object, label, value)
		if (!json_object_get(timing.object, label))
			fields_reject(&timing, label, "is missing, though sampleColumns lists it");
	if (capture->functions.count)
		qsort(capture->functions.items, capture->functions.count,
		      sizeof(struct captured_function), compare_labels);
	return 0;
}

static int check_version(const struct fields *root, const char *path, struct capture *capture,
			 struct error *err)
{
	uint64_t version;

	capture->from_observer = !json_object_get(root->object, "formatVersion");
	if (capture->from_observer && !json_object_get(root->object, "timing"))
		return fail(
			err, -EINVAL,
			"%s is not a capture's manifest; give a folder that 'uprof attach' or 'uprof run' wrote",
			path);
	if (capture->from_observer)
		return 0;
	version = field_count(root, "formatVersion", REQUIRED);
	if (version > CAPTURE_FORMAT_VERSION)
		return fail(err, -ENOTSUP,
			    "%s has formatVersion %" PRIu64
			    ", and this uprof reads version %d; open it with a newer uprof",
			    path, version, CAPTURE_FORMAT_VERSION);
	if (!version)
		fields_reject(root, "formatVersion", "is not a version");
	return 0;
}

int manifest_parse(int fd, const char *path, struct capture *capture, struct error *err)
{
	struct error fault = { .message = "" };
	struct fields root = { .fault = &fault };
	int status = json_file_load(fd, path, &capture->manifest, err);

	root.object = capture->manifest;
	if (!status)
		status = check_version(&root, path, capture, err);
	if (status)
		return status;
	read_header(&root, capture);
	field_text_array(&root, "commandLine", OPTIONAL);
	check_text_values(&root, "sources");
	check_text_values(&root, "threadNames");
	if (read_layout(&root, capture) || read_errors(&root, capture) ||
	    read_blind_intervals(&root, capture) || read_functions(&root, capture))
		return fail_no_memory(err);
	if (fields_failed(&root))
		return fail(err, -EBADMSG, "%s is damaged: %s; " DAMAGE_REMEDY, path,
			    fault.message);
	return 0;
}
