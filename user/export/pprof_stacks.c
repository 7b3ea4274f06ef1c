// SPDX-License-Identifier: MIT
#include <string.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "export/pprof.h"
#include "export/pprof_writer.h"
#include "report/stacks_notes.h"

struct file_ids {
	uint64_t mapping;
	bool has_lines;
};

/* An id is 0 until its entry has been written. */
struct output {
	struct pprof_writer writer;
	const struct stack_data *data;
	struct file_ids *files;
	uint64_t *locations;
	struct intmap functions; /* by function and source file */
};

static uint64_t mapping_id(struct output *out, uint32_t index)
{
	const struct stack_file *file = &out->data->files.items[index];
	const struct pprof_mapping mapping = {
		index == STACK_NO_FILE ? "[no file]" : stack_text(out->data, file->path),
		stack_text(out->data, file->build_id),
		out->files[index].has_lines,
	};

	if (!out->files[index].mapping)
		out->files[index].mapping = pprof_add_mapping(&out->writer, &mapping);
	return out->files[index].mapping;
}

static uint64_t function_id(struct output *out, const struct stack_place *place)
{
	const struct stack_data *data = out->data;
	const struct stack_function *function = &data->functions.items[place->function];
	uint64_t key = (uint64_t)place->function << 32 | place->source, id;

	if (intmap_get(&out->functions, key, &id))
		return id;
	id = pprof_add_function(&out->writer,
				&(struct pprof_function){ stack_text(data, function->name),
							  stack_text(data, function->symbol),
							  stack_text(data, place->source),
							  place->function_line });
	if (intmap_put(&out->functions, key, id))
		out->writer.status = -ENOMEM;
	return id;
}

static uint64_t location_id(struct output *out, uint32_t index)
{
	const struct stack_location *location = &out->data->locations.items[index];
	const struct stack_place *places = &out->data->places.items[location->first_place];
	struct pprof_line lines[STACK_MAX_PLACES];

	if (out->locations[index])
		return out->locations[index];
	for (size_t i = 0; i < location->place_count; i++)
		lines[i] = (struct pprof_line){ function_id(out, &places[i]), places[i].line };
	out->locations[index] = pprof_add_location(
		&out->writer,
		&(struct pprof_location){ mapping_id(out, location->file), location->address, lines,
					  location->place_count });
	return out->locations[index];
}

static void add_total(struct output *out, const struct stack_total *total)
{
	const struct stack_data *data = out->data;
	const struct stack_thread *thread = &data->threads.items[total->thread];
	const uint64_t values[] = { total->samples, total->samples * stack_period_ns(data) };
	struct pprof_label labels[4] = { { "pid", NULL, thread->pid },
					 { "tid", NULL, thread->tid } };
	size_t label_count = thread->tid ? 2 : 0, depth = 0;
	uint64_t stack[STACK_MAX_DEPTH];

	if (thread->name)
		labels[label_count++] =
			(struct pprof_label){ "thread", stack_text(data, thread->name), 0 };
	if (thread->process_name)
		labels[label_count++] =
			(struct pprof_label){ "process", stack_text(data, thread->process_name),
					      0 };
	for (uint32_t at = total->node; at != STACK_ROOT; at = data->nodes.items[at].parent)
		stack[depth++] = location_id(out, data->nodes.items[at].location);
	pprof_add_sample(&out->writer,
			 &(struct pprof_sample){ stack, depth, values, ARRAY_SIZE(values), labels,
						 label_count });
}

static void describe(struct output *out, const struct capture *capture,
		     const struct stack_profile *profile)
{
	struct pprof_writer *writer = &out->writer;
	struct stack_notes notes;

	pprof_sample_type(writer, "samples", "count");
	pprof_sample_type(writer, "cpu", "nanoseconds");
	pprof_period(writer, "cpu", "nanoseconds", stack_period_ns(out->data));
	pprof_describe(writer, capture, capture->finished_ns - capture->started_ns);
	stack_notes_of(profile, &notes);
	for (size_t i = 0; i < notes.count; i++)
		pprof_comment(writer, notes.items[i].words.text);
}

/* By its name, or else as a file that is no library and in which a stack starts. */
static uint32_t program_file(const struct stack_data *data, const struct capture *capture)
{
	const char *program = text_base_name(capture->program ?: "");

	for (size_t i = 1; *program && i < data->files.count; i++)
		if (!strcmp(text_base_name(stack_text(data, data->files.items[i].path)), program))
			return i;
	for (size_t i = 1; i < data->nodes.count; i++) {
		const struct stack_node *node = &data->nodes.items[i];
		uint32_t file = data->locations.items[node->location].file;

		if (node->parent == STACK_ROOT && file != STACK_NO_FILE &&
		    !strstr(stack_text(data, data->files.items[file].path), ".so"))
			return file;
	}
	return STACK_NO_FILE;
}

int pprof_export_stacks(FILE *to, const struct capture *capture,
			const struct stack_profile *profile, struct error *err)
{
	const struct stack_data *data = profile->captures.items;
	auto_free struct file_ids *files = calloc(data->files.count + 1, sizeof(*files));
	auto_free uint64_t *locations = calloc(data->locations.count + 1, sizeof(*locations));
	struct output out = { .data = data, .files = files, .locations = locations };
	uint32_t program = program_file(data, capture);

	if (!files || !locations)
		return fail_no_memory(err);
	vec_for_each(location, &data->locations)
		files[location->file].has_lines |=
			data->places.items[location->first_place].line > 0;
	pprof_open(&out.writer, to);
	describe(&out, capture, profile);
	if (program != STACK_NO_FILE)
		mapping_id(&out, program);
	vec_for_each(total, &data->totals)
		if (total->samples)
			add_total(&out, total);
	intmap_free(&out.functions);
	return pprof_finish(&out.writer, err);
}
