// SPDX-License-Identifier: MIT
#include "report/tree.h"

#include <sys/param.h>

#include "base/sorted.h"
#include "output/json_document.h"
#include "output/json_stream.h"
#include "report/context.h"
#include "report/marks.h"
#include "report/tree_notes.h"

#define MAX_TEXT_PATHS 200
#define MAX_INDENTS 16
#define COLUMNS "%8s %5s %8s %8s %8s %11s "
#define COLUMNS_WIDTH 57
#define MIN_NAME_WIDTH 24

struct tree_report {
	struct call_tree tree;
	VEC(uint32_t) paths; /* the selected nodes, depth first */
};

static void tree_report_free(struct tree_report *report)
{
	call_tree_free(&report->tree);
	vec_free(&report->paths);
}

static int select_paths(struct tree_report *report)
{
	const struct call_node *nodes = report->tree.nodes.items;
	size_t count = report->tree.nodes.count;
	auto_free bool *is_kept = calloc(count, sizeof(*is_kept));

	if (!is_kept)
		return -ENOMEM;
	for (size_t i = 1; i < count; i++)
		is_kept[i] = is_kept[nodes[i].parent] ||
			     (nodes[i].function && nodes[i].function->merged_index != NOT_SELECTED);
	for (size_t i = count - 1; i; i--)
		is_kept[nodes[i].parent] |= is_kept[i];
	for (uint32_t at = CALL_TREE_ROOT; (at = call_tree_next(&report->tree, at));)
		if (is_kept[at] && vec_push(&report->paths, at))
			return -ENOMEM;
	return 0;
}

static bool knows_own_time(const struct call_node *node)
{
	return node->calls > node->calls_untimed;
}

static void print_path(const struct page *page, const struct call_tree *tree,
		       const struct call_node *node)
{
	const struct path_time *wall = &node->wall;
	const struct quantity none = { "-" };
	bool is_timed = knows_own_time(node);
	int indent = 2 * (int)MIN(node->depth - 1, MAX_INDENTS);
	int room = MAX(page->width - COLUMNS_WIDTH - indent, MIN_NAME_WIDTH);

	page_print(
		page, STYLE_PLAIN, COLUMNS,
		(is_timed || wall->total_ns ? format_duration((double)wall->total_ns) : none).text,
		format_share((double)wall->total_ns,
			     (double)tree->nodes.items[CALL_TREE_ROOT].wall.total_ns)
			.text,
		(wall->total_cost_ns ? format_duration((double)wall->total_cost_ns) : none).text,
		(is_timed ? format_duration((double)path_self_ns(wall)) : none).text,
		(node->cpu.total_ns ? format_duration((double)node->cpu.total_ns) : none).text,
		(node->function ? format_count(node->calls) : none).text);
	page_print(page, STYLE_WARNING, "%1s%1s", node->is_rank_in_doubt ? MARK_RANK_IN_DOUBT : "",
		   node->calls_cut || node->calls_untimed ? MARK_PARTIAL : "");
	page_print(page, STYLE_DIM, " %*s", indent, "");
	if (node->depth - 1 > MAX_INDENTS)
		page_print(page, STYLE_DIM, "[%u] ", node->depth);
	page_print(page, node->function ? STYLE_PLAIN : STYLE_DIM, "%s",
		   phrase_name(call_node_name(node), room).text);
	page_end_line(page);
}

/* Ties go to the lower index, so a path always ranks after its caller. */
static int compare_falling(const void *one, const void *other, void *all)
{
	const struct call_node *a = (struct call_node *)all + *(const uint32_t *)one;
	const struct call_node *b = (struct call_node *)all + *(const uint32_t *)other;

	if (a->wall.total_ns != b->wall.total_ns)
		return a->wall.total_ns > b->wall.total_ns ? -1 : 1;
	return THREE_WAY(a, b);
}

static int print_paths(const struct page *page, const struct tree_report *report)
{
	struct call_node *nodes = report->tree.nodes.items;
	size_t count = report->paths.count;
	auto_free uint32_t *ranked = calloc(count, sizeof(*ranked));
	bool has_doubt = false;
	bool has_part = false;

	if (!ranked)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++)
		ranked[i] = report->paths.items[i];
	qsort_r(ranked, count, sizeof(*ranked), compare_falling, nodes);
	page_print(page, STYLE_BOLD, COLUMNS "   call path", "total", "share", "probes", "self",
		   "CPU", "calls");
	page_end_line(page);
	vec_for_each(at, &report->paths) {
		if (compare_falling(at, &ranked[MIN(count, MAX_TEXT_PATHS) - 1], nodes) > 0)
			continue;
		print_path(page, &report->tree, &nodes[*at]);
		has_doubt |= nodes[*at].is_rank_in_doubt;
		has_part |= nodes[*at].calls_cut || nodes[*at].calls_untimed;
	}
	page_end_line(page);
	if (count > MAX_TEXT_PATHS)
		page_paragraph(page, STYLE_PLAIN, "", "Not shown: %s; --json has them all.",
			       phrase_count(count - MAX_TEXT_PATHS, "shorter path").text);
	page_paragraph(
		page, STYLE_DIM, "", "%s",
		nodes[CALL_TREE_ROOT].wall.total_cost_ns
			? "total and CPU are as measured, with the calls inside. probes is the estimated probe cost within total; self has it taken out."
			: "total and CPU include the calls inside. Probe cost is unknown, so self still includes it.");
	if (has_doubt)
		page_paragraph(
			page, STYLE_WARNING, MARK_RANK_IN_DOUBT " ",
			"Probe cost may be why this path is ahead of a later one with the same caller. To settle it, record again without the functions inside it.");
	if (has_part)
		page_paragraph(page, STYLE_WARNING, MARK_PARTIAL " ",
			       "Some of its calls are timed only in part, or not at all.");
	return 0;
}

static int print_text(FILE *to, const struct capture_set *set, const struct tree_report *report,
		      const struct tree_notes *notes)
{
	struct page page = page_for(to);

	context_print_headers(&page, set);
	page_end_line(&page);
	if (!report->paths.count)
		page_paragraph(&page, STYLE_PLAIN, "", "No call paths to show.");
	else if (print_paths(&page, report))
		return -ENOMEM;
	/* Unless a ring has wrapped, the first note says what the coverage says. */
	for (size_t i = !report->tree.coverage.limit; i < notes->count; i++)
		page_paragraph(&page, STYLE_PLAIN, "", "%s", notes->items[i].text);
	return context_print_coverage(&page, &set->merged, BASIS_ROWS);
}

static void put_time(FILE *to, const char *before, const struct path_time *time, bool knows_self)
{
	fputs(before, to);
	json_put_number_if(to, "{\"total\": ", knows_self || time->total_ns, time->total_ns);
	json_put_number_if(to, ", \"probeCost\": ", time->total_cost_ns, time->total_cost_ns);
	json_put_number_if(to, ", \"self\": ", knows_self, path_self_ns(time));
	json_put_number_if(to, ", \"selfMeasured\": ", knows_self, time->self_ns);
	fputc('}', to);
}

static void put_path(FILE *to, const struct call_node *node, uint32_t id)
{
	json_put_number(to, "\n    {\"id\": ", id);
	json_put_number_if(to, ", \"parent\": ", node->parent != CALL_TREE_ROOT, node->parent);
	json_put_number(to, ", \"depth\": ", node->depth - 1);
	fputs(", \"function\": ", to);
	json_put_text(to, node->function ? node->function->label : NULL);
	json_put_number(to, ", \"calls\": ", (int64_t)node->calls);
	json_put_number(to, ", \"callsCut\": ", (int64_t)node->calls_cut);
	json_put_number(to, ", \"callsUntimed\": ", (int64_t)node->calls_untimed);
	put_time(to, ", \"wallNs\": ", &node->wall, knows_own_time(node));
	put_time(to, ", \"cpuNs\": ", &node->cpu,
		 node->calls > node->calls_untimed + node->calls_cut && node->cpu.total_ns);
	json_put_bool(to, ", \"rankInDoubt\": ", node->is_rank_in_doubt);
	fputc('}', to);
}

static json_t *coverage_json(const struct tree_coverage *coverage)
{
	const struct json_member members[] = {
		{ "windowNs", json_plain_figure((double)coverage->window_ns) },
		{ "limitedBy", json_text(coverage->limit ? coverage->limit->label : NULL) },
		{ "calls", json_exact(coverage->calls) },
		{ "callsEarlier", json_exact(coverage->calls_earlier) },
		{ "callsMissing", json_exact(coverage->calls_missing) },
		{ "callsOpen", json_exact(coverage->calls_open) },
		{ "callsUntimed", json_exact(coverage->calls_untimed) },
		{ "callsWithoutCaller", json_exact(coverage->calls_below_gap) },
		{ "callsAmbiguous", json_exact(coverage->calls_ambiguous) },
		{ "callsTooDeep", json_exact(coverage->calls_too_deep) },
		{ "spans", json_exact(coverage->spans) },
		{ "nestedByTime", json_boolean(coverage->is_nested_by_time) },
	};

	return json_from_members(members);
}

static int print_json(FILE *to, const struct capture_set *set, const struct tree_report *report,
		      const struct tree_notes *notes)
{
	if (context_print_json(to, set, BASIS_ROWS) ||
	    json_print_value(to, ",\n  \"tree\": ", coverage_json(&report->tree.coverage)))
		return -ENOMEM;
	fputs(",\n  \"notes\": [", to);
	for (size_t i = 0; i < notes->count; i++) {
		fputs(i ? ",\n    " : "\n    ", to);
		json_put_text(to, notes->items[i].text);
	}
	fputs("\n  ],\n  \"paths\": [", to);
	vec_for_each(at, &report->paths) {
		fputs(at == report->paths.items ? "" : ",", to);
		put_path(to, &report->tree.nodes.items[*at], *at);
	}
	fputs("\n  ]\n}\n", to);
	return 0;
}

int tree_print(FILE *to, const struct capture_set *set, bool json, struct error *err)
{
	auto_cleanup(tree_report_free) struct tree_report report = { 0 };
	struct tree_notes notes;
	size_t added = 0;

	do {
		int status = call_tree_add(&report.tree, &set->captures[added], err);

		if (status)
			return status;
	} while (++added < set->count);
	tree_notes_of(&report.tree, &notes);
	if (select_paths(&report) || (json ? print_json : print_text)(to, set, &report, &notes))
		return fail_no_memory(err);
	return 0;
}
