// SPDX-License-Identifier: MIT
#include <inttypes.h>

#include "base/cleanup.h"
#include "export/callgrind.h"
#include "export/callgrind_jumps.h"
#include "export/callgrind_writer.h"
#include "report/tree_notes.h"

/* Calls the outermost functions, which gives them call counts and whole inclusive costs. */
#define ROOT_NAME "(all)"

struct callgrind {
	struct callgrind_writer writer;
	const struct call_tree *tree;
	const char *nowhere; /* the position of costs, which belong to no one instruction */
};

static bool is_recursive(const struct call_node *nodes, const struct call_node *node)
{
	for (uint32_t at = node->parent; at != CALL_TREE_ROOT; at = nodes[at].parent)
		if (nodes[at].function_id == node->function_id)
			return true;
	return false;
}

static void print_function(struct callgrind *out, const char *prefix, const struct call_node *node)
{
	bool recursive = is_recursive(out->tree->nodes.items, node);
	const struct callgrind_function function = {
		.number = node->depth ? 2 + 2 * (size_t)node->function_id + recursive : 1,
		.name = node->depth ? call_node_name(node) : ROOT_NAME,
		.file = node->function ? node->function->facts.file : NULL,
		.is_recursive = recursive,
	};

	callgrind_name_function(&out->writer, prefix, &function);
}

static void print_inclusive(struct callgrind *out, const char *lead, const struct call_node *node)
{
	fprintf(out->writer.to, "%s %" PRId64 " %" PRId64 " %" PRId64 "\n", lead, node->wall.net_ns,
		node->cpu.net_ns, node->wall.total_ns - node->wall.net_ns);
}

static void print_node(struct callgrind *out, const struct call_node *node)
{
	const struct call_node *nodes = out->tree->nodes.items;

	fputc('\n', out->writer.to);
	print_function(out, "", node);
	fprintf(out->writer.to, "%s %" PRId64 " %" PRId64 " %" PRId64 "\n", out->nowhere,
		path_self_ns(&node->wall), path_self_ns(&node->cpu),
		node->wall.self_ns - path_self_ns(&node->wall));
	for (uint32_t at = node->first_child; at; at = nodes[at].next_sibling) {
		print_function(out, "c", &nodes[at]);
		/* After "calls=0", readers take the next line for the caller's own cost. */
		fprintf(out->writer.to, "calls=%" PRIu64 " %s\n", nodes[at].calls ?: 1,
			out->nowhere);
		print_inclusive(out, out->nowhere, &nodes[at]);
	}
}

static void print_header(struct callgrind *out, const struct capture *capture, bool has_jumps)
{
	struct tree_notes notes;

	callgrind_begin(&out->writer, capture);
	tree_notes_of(out->tree, &notes);
	for (size_t i = 0; i < notes.count; i++)
		callgrind_line(&out->writer, "desc: Coverage: ", notes.items[i].text, "");
	fprintf(out->writer.to, "positions: %sline\n", has_jumps ? "instr " : "");
	fputs("event: Wall : Wall time (ns)\n"
	      "event: CPU : CPU time (ns)\n"
	      "event: Probe : Probe cost taken out of wall time (ns)\n"
	      "events: Wall CPU Probe\n",
	      out->writer.to);
	print_inclusive(out, "summary:", &out->tree->nodes.items[CALL_TREE_ROOT]);
	fputs("\nfl=" CALLGRIND_UNKNOWN "\n", out->writer.to);
}

int callgrind_export(FILE *to, const struct capture *capture, const struct call_tree *tree,
		     struct error *err)
{
	auto_cleanup(edge_set_close) struct edge_set edges = { 0 };
	struct callgrind out = { .tree = tree };
	int status = edge_set_open(&edges, capture, 1, err)
			     ?: callgrind_open(&out.writer, to, 2 + 2 * tree->functions.count, err);

	if (status)
		return status;
	out.nowhere = edges.with_edges ? "0 0" : "0";
	print_header(&out, capture, edges.with_edges);
	for (size_t i = 0; i < tree->nodes.count && !ferror(to); i++)
		print_node(&out, &tree->nodes.items[i]);
	callgrind_print_jumps(&out.writer, &edges);
	print_inclusive(&out, "\ntotals:", &tree->nodes.items[CALL_TREE_ROOT]);
	return callgrind_finish(&out.writer, err);
}
