// SPDX-License-Identifier: MIT
#include "report/edges.h"

#include "output/json_document.h"
#include "report/context.h"
#include "report/edges_spelling.h"

static json_t *contrast_json(const struct edge_contrast *edge)
{
	const struct json_member members[] = {
		{ "id", json_integer(edge->id) },
		{ "alike", json_integer(edge->alike) },
		{ "callsWith", json_exact(edge->calls_with) },
		{ "callsWithout", json_exact(edge->calls_without) },
		{ "medianWithNs", json_exact(edge->median_with_ns) },
		{ "medianWithoutNs", json_exact(edge->median_without_ns) },
		{ "slowerShare", json_real(edge->slower_share) },
	};

	return json_from_members(members);
}

static json_t *function_json(const struct function_contrasts *function)
{
	json_t *edges = json_array();
	int failed = 0;

	vec_for_each(edge, &function->edges)
		failed |= json_array_append_new(edges, contrast_json(edge));

	const struct json_member members[] = {
		{ "function", json_text(function->function->label) },
		{ "callsCompared", json_exact(function->calls_compared) },
		{ "callsLeftOut", json_exact(function->calls_left_out) },
		{ "edges", json_unless_failed(edges, failed) },
	};

	return json_from_members(members);
}

static json_t *omissions_json(const struct edge_set *set)
{
	const struct json_member members[] = {
		{ "capturesWithoutEdges", json_exact(set->count - set->with_edges) },
		{ "branchesIgnored", json_exact(set->branches_ignored) },
		{ "branchesLost", json_exact(set->branches_lost) },
		{ "branchesNoRoom", json_exact(set->branches_no_room) },
		{ "sitesNoRoom", json_exact(set->sites_no_room) },
		{ "gaps", json_exact(set->gap_count) },
	};

	return json_from_members(members);
}

int edges_print_json(FILE *to, const struct edge_report *report)
{
	const struct edge_set *set = report->set;
	int status = context_print_json(to, report->captures, BASIS_STATISTICS);

	status = status ?: json_print_value(to, ",\n  \"source\": ", json_text(set->source));
	status = status ?: json_print_value(to, ",\n  \"calls\": ", json_exact(set->calls));
	status = status ?: json_print_value(to, ",\n  \"omitted\": ", omissions_json(set));
	fputs(",\n  \"edges\": [", to);
	for (size_t i = 0; i < set->edges.count && !status; i++)
		status = json_print_item(to, i, edge_json(set, &set->edges.items[i]));
	fputs("\n  ],\n  \"sites\": [", to);
	for (size_t i = 0; i < set->sites.count && !status; i++)
		status = json_print_item(to, i, site_json(&set->sites.items[i]));
	fputs("\n  ],\n  \"contrasts\": [", to);
	for (size_t i = 0; i < report->contrasts->count && !status; i++)
		status = json_print_item(to, i, function_json(&report->contrasts->items[i]));
	fputs("\n  ]\n}\n", to);
	return status;
}

static json_t *only_json(const struct edge_change *change, size_t side)
{
	json_t *edges = json_array();
	int failed = 0;

	vec_for_each(edge, &change->only[side])
		failed |= json_array_append_new(edges, edge_json(&change->sides[side], *edge));
	return json_unless_failed(edges, failed);
}

json_t *edge_change_json(const struct edge_change *change)
{
	if (!edge_change_is_known(change))
		return json_null();

	const struct json_member members[] = {
		{ "gained", only_json(change, SIDE_NEW) },
		{ "lost", only_json(change, SIDE_BASE) },
		{ "shared", json_exact(change->shared) },
		{ "generated", json_exact(change->generated) },
		{ "matchedBySymbol", json_boolean(change->has_rebuilt_file) },
		{ "omittedInBase", omissions_json(&change->sides[SIDE_BASE]) },
		{ "omittedInNew", omissions_json(&change->sides[SIDE_NEW]) },
	};

	return json_from_members(members);
}
