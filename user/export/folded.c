// SPDX-License-Identifier: MIT
#include <inttypes.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "base/writing.h"
#include "export/folded.h"

typedef VEC(char) text_buffer;

static int append_frame(text_buffer *path, const char *text)
{
	auto_free char *name = text_printable(text);
	int status = name ? 0 : -ENOMEM;

	if (!status && path->count)
		status = vec_push(path, ';');
	/* The format has no escape for its separator. */
	for (const char *at = name; !status && *at; at++)
		status = vec_push(path, *at == ';' ? ':' : *at);
	return status;
}

int folded_export(FILE *to, const struct capture *capture, const struct call_tree *tree,
		  struct error *err)
{
	size_t length_at_depth[CALL_TREE_MAX_DEPTH + 1] = { 0 };
	auto_vec text_buffer path = { 0 };

	(void)capture;
	for (uint32_t at = CALL_TREE_ROOT; (at = call_tree_next(tree, at)) && !ferror(to);) {
		const struct call_node *node = &tree->nodes.items[at];

		path.count = length_at_depth[node->depth - 1];
		if (append_frame(&path, call_node_name(node)))
			return fail_no_memory(err);
		length_at_depth[node->depth] = path.count;
		if (node->calls)
			fprintf(to, "%.*s %" PRId64 "\n", (int)path.count, path.items,
				path_self_ns(&node->wall));
	}
	return stream_status(to);
}

int folded_export_stacks(FILE *to, const struct capture *capture,
			 const struct stack_profile *profile, struct error *err)
{
	auto_free size_t *lengths = calloc(profile->paths.count, sizeof(*lengths));
	auto_vec text_buffer line = { 0 };

	(void)capture;
	if (!lengths)
		return fail_no_memory(err);
	for (uint32_t at = STACK_ROOT; (at = sampled_path_next(profile, at)) && !ferror(to);) {
		const struct sampled_path *path = &profile->paths.items[at];

		line.count = lengths[path->parent];
		if (append_frame(&line, profile->functions.items[path->function].name))
			return fail_no_memory(err);
		lengths[at] = line.count;
		if (path->self.samples)
			fprintf(to, "%.*s %" PRIu64 "\n", (int)line.count, line.items,
				path->self.samples);
	}
	return stream_status(to);
}
