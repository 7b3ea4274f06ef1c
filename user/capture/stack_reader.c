// SPDX-License-Identifier: MIT
#include <string.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"
#include "capture/listed_files.h"
#include "capture/sections.h"
#include "capture/stack_data.h"

/* So that a sum of times, at one sample a second, fits in 63 bits. */
#define MAX_SAMPLES (1ULL << 33)

/* After the first fault every number is 0, and nothing that was read may be used. */
struct input {
	const uint8_t *at;
	const uint8_t *end;
	const char *table;
	int status;
};

static uint64_t reject(struct input *in)
{
	in->status = in->status ?: -EBADMSG;
	return 0;
}

static uint64_t take(struct input *in)
{
	uint64_t number = 0;

	for (int shift = 0; !in->status && in->at < in->end && shift < 64; shift += 7) {
		number |= (uint64_t)(*in->at & 0x7f) << shift;
		if (!(*in->at++ & 0x80))
			return number;
	}
	return reject(in);
}

static uint64_t take_below(struct input *in, uint64_t limit)
{
	uint64_t number = take(in);

	return number < limit ? number : reject(in);
}

static size_t take_count(struct input *in, const char *table)
{
	if (!in->status)
		in->table = table;
	return take_below(in, in->end - in->at);
}

#define for_each_entry(in, table) \
	for (size_t left = take_count(in, table); left && !(in)->status; left--)

#define keep(in, vec, entry) ((in)->status = (in)->status ?: vec_push(vec, entry))

static uint32_t take_text(struct input *in, const struct stack_data *data)
{
	return take_below(in, data->strings.count);
}

static void read_strings(struct input *in, struct stack_data *data)
{
	for_each_entry(in, "strings") {
		size_t length = take_below(in, in->end - in->at);
		auto_free char *bytes = length <= (size_t)(in->end - in->at)
						? strndup((char *)in->at, length)
						: NULL;
		char *text = bytes ? text_valid_utf8(bytes) : NULL;

		if (!text || vec_push(&data->strings, text)) {
			free(text);
			reject(in);
			return;
		}
		in->at += length;
	}
	if (!data->strings.count || *stack_text(data, STACK_NO_TEXT))
		reject(in);
}

static void read_functions(struct input *in, struct stack_data *data)
{
	for_each_entry(in, "files") {
		struct stack_file file;

		file.path = take_text(in, data);
		file.build_id = take_text(in, data);
		keep(in, &data->files, file);
	}
	for_each_entry(in, "functions") {
		struct stack_function function;

		function.kind = take_below(in, CODE_KIND_COUNT);
		function.name = take_text(in, data);
		function.symbol = take_text(in, data);
		function.file = take_below(in, data->files.count);
		function.address = take(in);
		keep(in, &data->functions, function);
	}
}

static void read_locations(struct input *in, struct stack_data *data)
{
	for_each_entry(in, "locations") {
		struct stack_location location = { .first_place = data->places.count };

		location.file = take_below(in, data->files.count);
		location.address = take(in);
		location.place_count = take_below(in, STACK_MAX_PLACES + 1) ?: reject(in);
		for (size_t i = 0; i < location.place_count; i++) {
			struct stack_place place;

			place.function = take_below(in, data->functions.count);
			place.source = take_text(in, data);
			place.line = take_below(in, 1ULL << 32);
			place.function_line = take_below(in, 1ULL << 32);
			keep(in, &data->places, place);
		}
		keep(in, &data->locations, location);
	}
}

static void read_nodes(struct input *in, struct stack_data *data)
{
	size_t count = take_count(in, "stacks");
	auto_free uint16_t *depths = calloc(count + 1, sizeof(*depths));

	if (!depths) {
		in->status = -ENOMEM;
		return;
	}
	keep(in, &data->nodes, (struct stack_node){ 0 });
	for (size_t i = 1; i <= count && !in->status; i++) {
		uint64_t distance = take_below(in, data->nodes.count + 1) ?: reject(in);
		struct stack_node node = { .parent = data->nodes.count - distance };

		node.location = take_below(in, data->locations.count);
		if (in->status || depths[node.parent] == STACK_MAX_DEPTH) {
			reject(in);
			return;
		}
		depths[i] = depths[node.parent] + 1;
		keep(in, &data->nodes, node);
	}
}

static uint32_t take_node(struct input *in, const struct stack_data *data)
{
	return take_below(in, data->nodes.count) ?: reject(in);
}

static void read_totals(struct input *in, struct stack_data *data, uint64_t samples)
{
	for_each_entry(in, "threads") {
		struct stack_thread thread;

		thread.pid = take_below(in, INT32_MAX);
		thread.tid = take_below(in, INT32_MAX);
		thread.name = take_text(in, data);
		thread.process_name = take_text(in, data);
		keep(in, &data->threads, thread);
	}
	for_each_entry(in, "totals") {
		struct stack_total total;

		total.thread = take_below(in, data->threads.count);
		total.node = take_node(in, data);
		total.samples = take_below(in, samples + 1);
		samples -= total.samples;
		keep(in, &data->totals, total);
	}
	if (samples)
		reject(in);
}

static void read_timeline(struct input *in, struct stack_data *data, uint64_t samples)
{
	struct stack_moment moment = { 0 };

	for_each_entry(in, "timeline") {
		moment.time_ns += (int64_t)take_below(in, INT64_MAX - moment.time_ns);
		moment.thread = take_below(in, data->threads.count);
		moment.node = take_node(in, data);
		keep(in, &data->timeline, moment);
	}
	if (data->timeline.count > samples)
		reject(in);
	for_each_entry(in, "kept intervals") {
		struct thread_interval interval;

		interval.tid = (int64_t)take_below(in, INT32_MAX);
		interval.start_ns = (int64_t)take_below(in, INT64_MAX);
		interval.end_ns = (int64_t)take_below(in, INT64_MAX);
		keep(in, &data->kept_intervals, interval);
	}
	thread_intervals_merge(&data->kept_intervals);
}

static int read_tables(const struct capture *capture, const struct listed_file *file,
		       uint64_t samples, struct stack_data *data, struct error *err)
{
	const uint8_t *start = (const uint8_t *)file->content;
	struct input in = { start, start + file->bytes, "strings", 0 };

	read_strings(&in, data);
	read_functions(&in, data);
	read_locations(&in, data);
	read_nodes(&in, data);
	read_totals(&in, data, samples);
	read_timeline(&in, data, samples);
	if (in.status == -ENOMEM)
		return fail_no_memory(err);
	if (in.status)
		return fail_damaged_file(capture, file->path, err,
					 "is damaged in its %s, before byte %td", in.table,
					 in.at - start + 1);
	return 0;
}

static int read_remarks(const struct fields *facts, struct stack_data *data)
{
	struct fields lost = field_object(facts, "lost", OPTIONAL);
	const json_t *warnings = field_text_array(facts, "warnings", OPTIONAL);
	auto_free const char **causes = fields_sorted_keys(&lost);
	int status = causes ? 0 : -ENOMEM;

	for (const char **cause = causes; !status && *cause; cause++) {
		struct stack_loss loss = { stack_data_intern(data, *cause),
					   field_count(&lost, *cause, REQUIRED) };

		status = vec_push(&data->losses, loss);
	}
	for (size_t i = 0; i < json_array_size(warnings) && !status; i++) {
		uint32_t text =
			stack_data_intern(data, json_string_value(json_array_get(warnings, i)));

		status = vec_push(&data->warnings, text);
	}
	data->event = stack_data_intern(data, field_text(facts, "event", REQUIRED));
	data->unwind = stack_data_intern(data, field_text(facts, "unwind", OPTIONAL));
	return status;
}

int stack_data_read(const struct capture *capture, struct stack_data *data, struct error *err)
{
	auto_cleanup(section_close) struct section section;
	const struct fields *facts = &section.facts;
	int status = section_open(capture, STACKS_SECTION, &section, err);

	*data = (struct stack_data){ 0 };
	if (status)
		return status;

	uint64_t samples = field_count(facts, "samples", REQUIRED);

	data->frequency_hz = field_count(facts, "frequencyHz", REQUIRED);
	data->timeline_from_ns = (int64_t)field_count(facts, "timelineFromMonoNs", REQUIRED);
	data->excludes_kernel = json_is_true(json_object_get(facts->object, "excludesKernel"));
	if (!data->frequency_hz || data->frequency_hz > NS_PER_SECOND)
		fields_reject(facts, "frequencyHz", "is not a possible rate");
	if (samples > MAX_SAMPLES)
		fields_reject(facts, "samples", "is too large");
	if (!section.file.content)
		fields_reject(facts, "file", "is missing");
	status = section_check(capture, &section, err)
			 ?: read_tables(capture, &section.file, samples, data, err);
	if (status)
		return status;
	return read_remarks(facts, data) ? fail_no_memory(err)
					 : section_check(capture, &section, err);
}
