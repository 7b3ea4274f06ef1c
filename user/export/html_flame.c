// SPDX-License-Identifier: MIT
#include "capture/json_values.h"
#include "export/html_parts.h"
#include "export/html_text.h"
#include "report/tree_notes.h"

#define MAX_FRAMES 10000
#define NO_FRAME (-1)

static size_t count_wider(const struct call_tree *tree, int64_t than_ns)
{
	size_t count = 0;

	for (size_t i = 1; i < tree->nodes.count; i++)
		count += tree->nodes.items[i].wall.total_ns > than_ns;
	return count;
}

static int64_t narrow_limit_ns(const struct call_tree *tree)
{
	int64_t limit_ns = 0;

	while (count_wider(tree, limit_ns) > MAX_FRAMES)
		limit_ns = 2 * limit_ns + 1;
	return limit_ns;
}

static json_t *frames_json(const struct call_tree *tree, int64_t limit_ns)
{
	auto_free int *frame_of = calloc(tree->nodes.count + 1, sizeof(int));
	json_t *frames = frame_of ? json_array() : NULL;
	int failed = 0;

	if (!frames)
		return NULL;
	frame_of[CALL_TREE_ROOT] = NO_FRAME;
	for (size_t i = 1; i < tree->nodes.count; i++) {
		const struct call_node *node = &tree->nodes.items[i];
		int parent = frame_of[node->parent];

		frame_of[i] = NO_FRAME;
		if (node->wall.total_ns <= limit_ns ||
		    (parent == NO_FRAME && node->parent != CALL_TREE_ROOT))
			continue;
		frame_of[i] = (int)json_array_size(frames);
		failed |= json_array_append_new(frames,
						json_pack("[iiIII]", parent, (int)node->function_id,
							  (json_int_t)node->wall.total_ns,
							  (json_int_t)path_self_ns(&node->wall),
							  (json_int_t)node->calls));
	}
	return json_unless_failed(frames, failed);
}

static json_t *names_json(const struct call_tree *tree)
{
	json_t *names = json_array();
	int failed = 0;

	for (size_t i = 0; i < tree->functions.count; i++) {
		const struct captured_function *function = tree->functions.items[i];

		failed |= json_array_append_new(
			names, html_text(function ? function->label : UNKNOWN_CALLER_NAME));
	}
	return json_unless_failed(names, failed);
}

static json_t *scope_json(const struct call_tree *tree, int64_t limit_ns)
{
	struct tree_notes notes = { 0 };
	json_t *sentences = json_array();
	int failed = 0;

	tree_notes_of(tree, &notes);
	for (size_t i = 0; i < notes.count; i++)
		failed |= json_array_append_new(sentences, json_text(notes.items[i].text));
	if (limit_ns)
		failed |= json_array_append_new(
			sentences, json_sprintf("Paths under %s are not drawn.",
						format_duration((double)limit_ns).text));
	return json_unless_failed(sentences, failed);
}

static json_t *flame_json(const struct call_tree *tree)
{
	int64_t limit_ns = narrow_limit_ns(tree);
	double total_ns = 0;

	vec_for_each(node, &tree->nodes)
		if (node->depth == 1)
			total_ns += (double)node->wall.total_ns;
	return json_pack("{sosososf}", "frames", frames_json(tree, limit_ns), "names",
			 names_json(tree), "scope", scope_json(tree, limit_ns), "totalNs",
			 total_ns);
}

int html_flame_build(const struct capture *capture, json_t **flame, struct error *err)
{
	auto_cleanup(call_tree_free) struct call_tree tree = { 0 };
	int status = call_tree_add(&tree, capture, err);

	if (status)
		return status;
	*flame = flame_json(&tree);
	return *flame ? 0 : fail_no_memory(err);
}
