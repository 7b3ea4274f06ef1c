// SPDX-License-Identifier: MIT
#include <string.h>
#include <time.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "export/pprof_writer.h"
#include "export/tree_exports.h"
#include "export/tree_notes.h"

#define NS_PER_SECOND 1000000000

/* pprof prints names to a terminal as they are. */
static char *printable(struct pprof_writer *writer, const char *text)
{
	char *safe = text ? text_printable(text) : NULL;

	if (text && !safe)
		writer->status = -ENOMEM;
	return safe;
}

static int64_t epoch_ns(const char *rfc3339)
{
	struct tm parts = { 0 };
	int64_t ns;

	if (!rfc3339 || !text_ends_with(rfc3339, "Z") || !strptime(rfc3339, "%FT%T", &parts))
		return 0;
	return __builtin_mul_overflow(timegm(&parts), NS_PER_SECOND, &ns) ? 0 : ns;
}

static void describe(struct pprof_writer *writer, const struct capture *capture,
		     const struct call_tree *tree)
{
	auto_free char *comment = printable(writer, capture->comment);
	struct tree_notes notes;

	pprof_sample_type(writer, "calls", "count");
	pprof_sample_type(writer, "probe_cost", "nanoseconds");
	pprof_sample_type(writer, "cpu", "nanoseconds");
	pprof_sample_type(writer, "wall", "nanoseconds");
	pprof_times(writer, epoch_ns(capture->started_at), tree->coverage.window_ns);
	if (comment && *comment)
		pprof_comment(writer, comment);
	tree_notes_of(tree, &notes);
	for (size_t i = 0; i < notes.count; i++)
		pprof_comment(writer, notes.items[i].text);
}

static uint64_t add_location(struct pprof_writer *writer, const struct captured_function *function)
{
	static const struct function_facts no_facts;
	const struct function_facts *facts = function ? &function->facts : &no_facts;
	auto_free char *name = printable(writer, function ? function->label : UNKNOWN_CALLER_NAME);
	auto_free char *symbol = printable(writer, facts->symbol);
	auto_free char *file = printable(writer, facts->file);
	auto_free char *build_id = printable(writer, facts->build_id);

	return pprof_location(
		writer, &(struct pprof_place){ name, symbol, file, build_id, facts->address });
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
	auto_free char *thread = printable(writer, capture_thread_name(capture, node->tid));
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
	uint64_t stack[CALL_TREE_MOST_DEPTH];
	size_t depth = 0;

	for (; node->depth; node = &tree->nodes.items[node->parent])
		stack[depth++] = locations[node->function_id];
	pprof_add_sample(writer, &(struct pprof_sample){ stack, depth, values, ARRAY_SIZE(values),
							 labels, label_count });
}

int pprof_export(FILE *to, const struct capture *capture, const struct call_tree *tree)
{
	const struct captured_function **functions = tree->functions.items;
	auto_free uint64_t *locations = calloc(tree->functions.count, sizeof(*locations));
	struct pprof_writer writer;

	if (!locations)
		return -ENOMEM;
	pprof_open(&writer, to);
	describe(&writer, capture, tree);
	for (size_t i = 0; i < tree->functions.count; i++)
		if (is_in_program(capture, functions[i]))
			locations[i] = add_location(&writer, functions[i]);
	vec_for_each(node, &tree->nodes) {
		if (node->depth && !locations[node->function_id])
			locations[node->function_id] = add_location(&writer, node->function);
		if (node->calls)
			add_sample(&writer, capture, tree, node, locations);
	}
	return pprof_finish(&writer);
}
