// SPDX-License-Identifier: MIT
#include "stat/saved.h"

#include <fcntl.h>
#include <string.h>

#include "base/cleanup.h"
#include "capture/fields.h"
#include "capture/json_file.h"

/* A later version may have nothing but its kind in common with this one. */
static bool looks_like_result(const json_t *document)
{
	const char *kind = json_string_value(json_object_get(document, "kind"));

	return json_is_array(json_object_get(document, "commands")) ||
	       (kind && !strcmp(kind, "uprof stat"));
}

static int load_document(const char *path, struct saved_result *result, struct error *err)
{
	auto_close int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	int status = 0;

	if (fd < 0 || fstat(fd, &result->file))
		return fail(err, -errno, "cannot read %s: %s; check the path", path,
			    strerror(errno));
	if (S_ISREG(result->file.st_mode))
		status = json_file_load(fd, path, &result->document, err);
	if (status && status != -ENOMEM)
		return fail(err, status, "%s; undo any edit, or run 'uprof stat -o' again",
			    err->message);
	if (!status && !looks_like_result(result->document))
		return fail(
			err, -EINVAL,
			"%s is not a result of 'uprof stat'; compare captures with captures, and results with results",
			path);
	return status;
}

bool is_saved_result(const char *path)
{
	auto_cleanup(saved_result_free) struct saved_result result = { 0 };
	struct error ignored;

	return !load_document(path, &result, &ignored);
}

/* Appends the number under `key`, if there is one. */
static int take_value(const struct fields *fields, const char *key, struct saved_measure *measure)
{
	const json_t *value = json_object_get(fields->object, key);

	if (!value || json_is_null(value))
		return 0;
	return vec_push(&measure->values, (double)field_count(fields, key, REQUIRED));
}

static int take_values(const struct fields *command, const char *key, struct saved_measure *measure)
{
	size_t runs = json_array_size(field_array(command, "runs", REQUIRED));
	int status = 0;

	if (measure->kind == MEASURE_CALLGRIND || measure->kind == MEASURE_TEXT)
		return take_value(command, key, measure);
	for (size_t i = 0; !status && i < runs; i++) {
		struct fields run = field_item(command, "runs", i);
		struct fields counters = field_object(&run, "counters", OPTIONAL);

		if (!json_is_object(run.object))
			fields_reject(command, "runs", "has an item that is not an object");
		status = take_value(measure->kind == MEASURE_COUNTER ? &counters : &run, key,
				    measure);
	}
	return status;
}

static int add_measure(const struct fields *fields, const char *key, struct saved_measure measure,
		       struct saved_command *command)
{
	int status = take_values(fields, key, &measure);

	if (!status && measure.values.count) {
		status = vec_push(&command->measures, measure);
		if (!status)
			return 0;
	}
	vec_free(&measure.values);
	return status;
}

static int add_counters(const struct fields *fields, struct saved_command *command)
{
	struct fields counters = field_object(fields, "counters", OPTIONAL);
	auto_free const char **names = fields_sorted_keys(&counters);
	int status = names ? 0 : -ENOMEM;

	if (json_object_size(counters.object) > MAX_EVENTS)
		fields_reject(&counters, NULL, "has too many events");
	for (const char **name = names; !status && *name && !fields_failed(fields); name++) {
		const json_t *counter = json_object_get(counters.object, *name);
		const char *unit = json_string_value(json_object_get(counter, "unit")) ?: "";
		const struct saved_measure measure = {
			*name,
			MEASURE_COUNTER,
			strcmp(unit, "ns") ? UNIT_COUNT : UNIT_NS,
			.is_user_only = json_is_true(json_object_get(counter, "userOnly")),
		};

		status = add_measure(fields, *name, measure, command);
	}
	return status;
}

static int read_command(const struct fields *fields, struct saved_command *command)
{
	const struct saved_measure wall = { "wall", MEASURE_WALL, .unit = UNIT_NS };
	const struct saved_measure text = { ".text bytes", MEASURE_TEXT, .unit = UNIT_COUNT };
	const struct saved_measure callgrind = {
		"callgrind instructions", MEASURE_CALLGRIND, UNIT_COUNT,
		.is_doubtful =
			field_count(fields, "callgrindUncountedProcesses", OPTIONAL) ||
			json_is_true(json_object_get(fields->object, "callgrindBeginsAtExec"))
	};
	const struct saved_measure peak = { "peak memory", MEASURE_PEAK, UNIT_BYTES,
					    .is_doubtful = json_is_true(json_object_get(
						    fields->object, "peakMemoryIsUpperBound")) };

	command->name =
		field_text(fields, "name", OPTIONAL) ?: field_text(fields, "command", REQUIRED);
	command->has_failed = field_object(fields, "failure", OPTIONAL).object;
	if (command->has_failed || fields_failed(fields))
		return 0;
	if (add_measure(fields, "wallNs", wall, command) ||
	    add_measure(fields, "callgrindInstructions", callgrind, command) ||
	    add_counters(fields, command) ||
	    add_measure(fields, "peakMemoryBytes", peak, command) ||
	    add_measure(fields, "textBytes", text, command))
		return -ENOMEM;
	return 0;
}

int saved_result_load(const char *path, struct saved_result *result, struct error *err)
{
	struct error fault = { 0 };
	int status = load_document(path, result, err);
	const struct fields top = { .object = result->document, .fault = &fault };
	size_t count = json_array_size(json_object_get(result->document, "commands"));

	if (status)
		return status;
	if (field_count(&top, "formatVersion", REQUIRED) > STAT_FORMAT_VERSION)
		return fail(err, -ENOTSUP, "%s comes from a newer uprof; read it with that one",
			    path);
	field_array(&top, "commands", REQUIRED);
	if (count > MAX_COMMANDS)
		fields_reject(&top, "commands", "has more than %d items", MAX_COMMANDS);
	result->host = field_text(&top, "host", OPTIONAL);
	result->cpus = field_text(&top, "cpus", OPTIONAL);
	for (size_t i = 0; i < count && !fields_failed(&top); i++) {
		struct fields command = field_item(&top, "commands", i);

		if (vec_push(&result->commands, (struct saved_command){ 0 }) ||
		    read_command(&command, &result->commands.items[i]))
			return fail_no_memory(err);
	}
	if (fields_failed(&top))
		return fail(err, -EBADMSG, "%s is damaged: %s; run 'uprof stat -o' again", path,
			    fault.message);
	return 0;
}

void saved_result_free(struct saved_result *result)
{
	vec_for_each(command, &result->commands) {
		vec_for_each(measure, &command->measures)
			vec_free(&measure->values);
		vec_free(&command->measures);
	}
	vec_free(&result->commands);
	json_decref(result->document);
}
