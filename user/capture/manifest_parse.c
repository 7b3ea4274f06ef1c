// SPDX-License-Identifier: MIT
#include "capture/manifest_parse.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "base/units.h"
#include "capture/entry_parse.h"
#include "capture/format.h"
#include "capture/json_file.h"
#include "capture/listed_files.h"
#include "capture/sections.h"
#include "capture/wall_clock.h"

#define MAX_UNUSED_RING_BYTES (1ULL << 30)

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

/* A tool may print other digits for the same double, so all spellings are read as that double. */
static int64_t read_window_end(const struct fields *root, const char *key)
{
	double ns = (double)field_count(root, key, REQUIRED);

	return ns < 0x1p63 ? (int64_t)ns : INT64_MAX;
}

/* Some tools rewrite a moment in local time. It goes back to UTC, in the manifest that owns it. */
static const char *read_start(const struct fields *root)
{
	const char *text = field_text(root, "startedAt", OPTIONAL);
	int64_t realtime_ns = wall_clock_parse(text);

	if (realtime_ns && !(strchr(text, 'T') && text_ends_with(text, "Z")))
		json_object_set_new(root->object, "startedAt", wall_clock_json(realtime_ns));
	return field_text(root, "startedAt", OPTIONAL);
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
	capture->started_at = read_start(root);
	capture->pid = (int64_t)field_count(root, "pid", OPTIONAL);
	capture->rows_asked = field_count(root, "rowsPerPhaseMaximum", REQUIRED);
	capture->slower_than_ns = (int64_t)field_count(root, "slowerThanNs", OPTIONAL);
	capture->has_branches = capture_has_section(capture, EDGES_SECTION);
	listed_file_parse(root, "strings", &capture->strings_file);
	listed_file_parse(root, "slowest", &capture->slowest_file);
	capture->started_ns = read_window_end(root, "startedMonoNs");
	capture->finished_ns = read_window_end(root, "finishedMonoNs");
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

static int read_errors(const struct fields *root, struct capture *capture)
{
	struct fields counts = field_object(root, "observerErrors", REQUIRED);
	struct fields advice = field_object(root, "observerAdvice", OPTIONAL);
	auto_free const char **causes = fields_sorted_keys(&counts);

	for (const char **cause = causes; cause && *cause; cause++) {
		struct captured_error error = {
			.cause = *cause,
			.advice = field_text(&advice, *cause, OPTIONAL),
			.count = field_count(&counts, *cause, REQUIRED),
		};

		if (error.count && vec_push(&capture->errors, error))
			return -ENOMEM;
	}
	return causes ? 0 : -ENOMEM;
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

static int read_functions(const struct fields *root, struct capture *capture)
{
	struct fields timing = field_object(root, "timing", REQUIRED);
	struct fields samples = field_object(root, "sampleColumns", REQUIRED);
	auto_free const char **labels = fields_sorted_keys(&timing);
	const char *sampled;
	json_t *value;

	if (!labels)
		return -ENOMEM;
	for (const char **label = labels; *label && !fields_failed(root); label++)
		if (vec_push(&capture->functions, (struct captured_function){ .label = *label }) ||
		    entry_parse(&timing, capture,
				&capture->functions.items[capture->functions.count - 1]))
			return -ENOMEM;
	json_object_foreach(samples.object, sampled, value)
		if (!json_object_get(timing.object, sampled))
			fields_reject(&timing, sampled,
				      "is missing, though sampleColumns lists it");
	return 0;
}

/* Keeps the work of checking a capture in proportion to what its files really hold. */
static int check_claims(const struct fields *root, const struct capture *capture)
{
	struct fields timing = field_object(root, "timing", REQUIRED);
	json_auto_t *paths = json_object();
	wide_sum unused_bytes = 0, slowest_bytes = 0;

	vec_for_each(function, &capture->functions) {
		wide_sum row_bytes = (wide_sum)function->columns * sizeof(int64_t);

		slowest_bytes += function->slowest_rows * row_bytes;
		if (!function->path || fields_failed(root))
			continue;
		unused_bytes += (function->ring_rows - function->rows_retained) * row_bytes;
		if (json_object_get(paths, function->path))
			fields_reject(&timing, function->label, "has the path of another function");
		if (json_object_set_new(paths, function->path, json_null()))
			return -ENOMEM;
	}
	if (unused_bytes > MAX_UNUSED_RING_BYTES)
		fields_reject(root, "timing", "has rings with over %s of unused slots",
			      format_size(MAX_UNUSED_RING_BYTES).text);
	if (slowest_bytes > capture->slowest_file.bytes)
		fields_reject(root, "timing", "has more slowestRows than their file holds");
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

	if (status == -ENOMEM)
		return status;
	if (status)
		return fail(err, status, "%s; %s", err->message,
			    status == -EFBIG ? "give a capture's folder or its JSON file"
					     : "undo any edit, " DAMAGE_REMEDY);
	root.object = capture->manifest;
	status = check_version(&root, path, capture, err);
	if (status)
		return status;
	read_header(&root, capture);
	field_text_array(&root, "commandLine", OPTIONAL);
	check_text_values(&root, "sources");
	check_text_values(&root, "threadNames");
	if (read_layout(&root, capture) || read_errors(&root, capture) ||
	    read_blind_intervals(&root, capture) || read_functions(&root, capture) ||
	    check_claims(&root, capture))
		return fail_no_memory(err);
	if (fields_failed(&root))
		return fail(err, -EBADMSG, "%s is damaged: %s; " DAMAGE_REMEDY, path,
			    fault.message);
	return 0;
}
