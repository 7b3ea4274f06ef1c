// SPDX-License-Identifier: MIT
#include <string.h>

#include "base/sorted.h"
#include "capture/json_values.h"
#include "capture/stack_data.h"

static void put_numbers(FILE *to, const uint64_t *numbers, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		uint64_t number = numbers[i];

		for (; number >= 0x80; number >>= 7)
			putc_unlocked((int)(number & 0x7f) | 0x80, to);
		putc_unlocked((int)number, to);
	}
}

#define put(to, ...) \
	put_numbers(to, (uint64_t[]){ __VA_ARGS__ }, ARRAY_SIZE(((uint64_t[]){ __VA_ARGS__ })))

static void put_names(FILE *to, const struct stack_data *data)
{
	put(to, data->strings.count);
	for (size_t i = 0; i < data->strings.count; i++) {
		put(to, strlen(stack_text(data, i)));
		fputs(stack_text(data, i), to);
	}
	put(to, data->files.count);
	vec_for_each(file, &data->files)
		put(to, file->path, file->build_id);
	put(to, data->functions.count);
	vec_for_each(function, &data->functions)
		put(to, function->kind, function->name, function->symbol, function->file,
		    function->address);
	put(to, data->locations.count);
	vec_for_each(location, &data->locations) {
		const struct stack_place *place = &data->places.items[location->first_place];

		put(to, location->file, location->address, location->place_count);
		for (size_t i = 0; i < location->place_count; i++, place++)
			put(to, place->function, place->source, place->line, place->function_line);
	}
}

static void put_stacks(FILE *to, const struct stack_data *data)
{
	int64_t previous_ns = 0;

	put(to, data->nodes.count - 1);
	for (size_t i = 1; i < data->nodes.count; i++)
		put(to, i - data->nodes.items[i].parent, data->nodes.items[i].location);
	put(to, data->threads.count);
	vec_for_each(thread, &data->threads)
		put(to, thread->pid, thread->tid, thread->name, thread->process_name);
	put(to, data->totals.count);
	vec_for_each(total, &data->totals)
		put(to, total->thread, total->node, total->samples);
	put(to, data->timeline.count);
	vec_for_each(moment, &data->timeline) {
		put(to, moment->time_ns - previous_ns, moment->thread, moment->node);
		previous_ns = moment->time_ns;
	}
	put(to, data->kept_intervals.count);
	vec_for_each(interval, &data->kept_intervals)
		put(to, interval->tid, interval->start_ns, interval->end_ns);
}

static json_t *losses_json(const struct stack_data *data)
{
	json_t *losses = json_object();
	int failed = 0;

	vec_for_each(loss, &data->losses)
		failed |= json_set_unique(losses, stack_text(data, loss->cause),
					  json_exact(loss->samples));
	return json_unless_failed(losses, failed);
}

static json_t *warnings_json(const struct stack_data *data)
{
	json_t *warnings = json_array();
	int failed = 0;

	for (size_t i = 0; i < data->warnings.count; i++)
		failed |= json_array_append_new(
			warnings, json_text(stack_text(data, data->warnings.items[i])));
	return json_unless_failed(warnings, failed);
}

static json_t *facts_json(const struct stack_data *data)
{
	uint64_t samples = 0;

	vec_for_each(total, &data->totals)
		samples += total->samples;

	const struct json_member members[] = {
		{ "event", json_text(stack_text(data, data->event)) },
		{ "unwind", json_text(stack_text(data, data->unwind)) },
		{ "frequencyHz", json_exact(data->frequency_hz) },
		{ "excludesKernel", json_boolean(data->excludes_kernel) },
		{ "samples", json_exact(samples) },
		{ "lost", losses_json(data) },
		{ "warnings", warnings_json(data) },
		{ "timelineFromMonoNs", json_exact(data->timeline_from_ns) },
	};

	return json_from_members(members);
}

static int compare_times(const void *a, const void *b)
{
	const struct stack_moment *left = a, *right = b;

	return (left->time_ns > right->time_ns) - (left->time_ns < right->time_ns);
}

int stack_data_write(struct stack_data *data, struct recording *recording)
{
	char *content = NULL;
	size_t bytes = 0;
	FILE *to = open_memstream(&content, &bytes);

	if (!to)
		return -ENOMEM;
	vec_sort(&data->timeline, compare_times);
	put_names(to, data);
	put_stacks(to, data);

	bool failed = ferror(to);

	failed |= fclose(to) != 0;
	return recording_set_section(recording, STACKS_SECTION, failed ? NULL : facts_json(data),
				     content, bytes);
}
