// SPDX-License-Identifier: MIT
#include "capture/manifest_parse.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>

#include "base/cleanup.h"
#include "capture/edge_reader.h"
#include "capture/entry_parse.h"
#include "capture/format.h"
#include "capture/json_file.h"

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
	capture->slower_than_ns = (int64_t)field_count(root, "slowerThanNs", OPTIONAL);
	capture->has_branches = capture_has_section(capture, EDGES_SECTION);
	listed_file_parse(root, "strings", &capture->strings_file);
	listed_file_parse(root, "slowest", &capture->slowest_file);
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

static int read_blind_intervals(const struct fields *root, struct capture *capture)
{
	size_t listed = json_array_size(field_array(root, "blindIntervals", OPTIONAL));
	uint64_t counted = field_count(root, "blindIntervalCount", OPTIONAL);

	capture->blind_interval_count = counted > listed ? counted : listed;
	for (size_t i = 0; i < listed; i++) {
		struct fields item = field_item(root, "blindIntervals", i);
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
		    entry_parse(&timing, capture,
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
