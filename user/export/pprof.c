// SPDX-License-Identifier: MIT
#include <jansson.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "export/pprof.h"
#include "export/pprof_writer.h"
#include "report/tree_notes.h"

static void describe(struct pprof_writer *writer, const struct capture *capture,
		     const struct call_tree *tree)
{
	struct tree_notes notes;

	pprof_sample_type(writer, "calls", "count");
	pprof_sample_type(writer, "probe_cost", "nanoseconds");
	pprof_sample_type(writer, "cpu", "nanoseconds");
	pprof_sample_type(writer, "wall", "nanoseconds");
	pprof_describe(writer, capture, tree->coverage.window_ns);
	tree_notes_of(tree, &notes);
	for (size_t i = 0; i < notes.count; i++)
		pprof_comment(writer, notes.items[i].text);
}

/* `mappings` has the id of each file so far. */
static uint64_t mapping_of(struct pprof_writer *writer, json_t *mappings,
			   const struct function_facts *facts)
{
	const struct pprof_mapping mapping = { facts->file, facts->build_id, false };

	if (facts->file && !json_object_get(mappings, facts->file) &&
	    json_object_set_new(mappings, facts->file,
				json_integer((json_int_t)pprof_add_mapping(writer, &mapping))))
		writer->status = -ENOMEM;
	return json_integer_value(json_object_get(mappings, facts->file));
}

static uint64_t add_location(struct pprof_writer *writer, json_t *mappings,
			     const struct captured_function *function)
{
	static const struct function_facts no_facts;
	const struct function_facts *facts = function ? &function->facts : &no_facts;
	const struct pprof_function named = { function ? function->label : UNKNOWN_CALLER_NAME,
					      facts->symbol, NULL, 0 };
	const struct pprof_line line = { pprof_add_function(writer, &named), 0 };

	return pprof_add_location(writer,
				  &(struct pprof_location){ mapping_of(writer, mappings, facts),
							    facts->address, &line, 1 });
}

static bool is_in_program(const struct capture *capture, const struct captured_function *function)
{
	return function && function->facts.file && capture->program &&
	       !strcmp(text_base_name(function->facts.file), text_base_name(capture->program));
}

static void add_sample(struct pprof_writer *writer, const struct capture *capture,
		       const struct call_tree *tree, const struct call_node *node,
		       const uint64_t *locations)
{
	const char *thread = capture_thread_name(capture, node->tid);
	const struct pprof_label labels[] = {
		{ "pid", NULL, capture->from_observer ? capture->pid : node->pid },
		{ "tid", NULL, node->tid },
		{ "thread", thread, 0 },
	};
	const uint64_t values[] = {
		node->calls,
		node->wall.self_ns - path_self_ns(&node->wall),
		path_self_ns(&node->cpu),
		path_self_ns(&node->wall),
	};
	size_t label_count = tree->by_thread ? ARRAY_SIZE(labels) - !thread : 0;
	uint64_t stack[CALL_TREE_MAX_DEPTH];
	size_t depth = 0;

	for (; node->depth; node = &tree->nodes.items[node->parent])
		stack[depth++] = locations[node->function_id];
	pprof_add_sample(writer, &(struct pprof_sample){ stack, depth, values, ARRAY_SIZE(values),
							 labels, label_count });
}

int pprof_export(FILE *to, const struct capture *capture, const struct call_tree *tree,
		 struct error *err)
{
	const struct captured_function **functions = tree->functions.items;
	auto_free uint64_t *locations = calloc(tree->functions.count, sizeof(*locations));
	json_auto_t *mappings = json_object();
	struct pprof_writer writer;

	if (!locations)
		return fail_no_memory(err);
	pprof_open(&writer, to);
	describe(&writer, capture, tree);
	for (size_t i = 0; i < tree->functions.count; i++)
		if (is_in_program(capture, functions[i]))
			locations[i] = add_location(&writer, mappings, functions[i]);
	vec_for_each(node, &tree->nodes) {
		if (node->depth && !locations[node->function_id])
			locations[node->function_id] =
				add_location(&writer, mappings, node->function);
		if (node->calls)
			add_sample(&writer, capture, tree, node, locations);
	}
	return pprof_finish(&writer, err);
}
