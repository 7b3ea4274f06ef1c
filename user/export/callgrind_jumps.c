// SPDX-License-Identifier: MIT
#include "export/callgrind_jumps.h"

#include <inttypes.h>

#include "base/text.h"

static void print_jump(struct callgrind_writer *out, const struct merged_edge *edge)
{
	const struct code_place *from = &edge->from, *target = &edge->to;
	FILE *to = out->to;

	fputs("\nfl=" CALLGRIND_UNKNOWN "\n", to);
	callgrind_name_file(out, "ob", from->file->path);
	callgrind_name_symbol(out, "fn", from->symbol);
	if (from->source)
		callgrind_name_file(out, "fi", from->source);
	if (!text_same(from->source, target->source))
		callgrind_name_file(out, "jfi", target->source);
	if (!text_same(from->symbol, target->symbol))
		callgrind_name_symbol(out, "jfn", target->symbol);
	if (edge->kind == BRANCH_CONDITIONAL && edge->site)
		fprintf(to, "jcnd=%" PRIu64 "/%" PRIu64, edge->count,
			edge->site->taken + edge->site->not_taken);
	else
		fprintf(to, "jump=%" PRIu64, edge->count);
	fprintf(to, " 0x%" PRIx64 " %u\n0x%" PRIx64 " %u\n", target->address, target->line,
		from->address, from->line);
}

void callgrind_print_jumps(struct callgrind_writer *out, const struct edge_set *set)
{
	vec_for_each(edge, &set->edges)
		if (edge->kind == BRANCH_CONDITIONAL || edge->kind == BRANCH_JUMP ||
		    edge->kind == BRANCH_INDIRECT_JUMP)
			print_jump(out, edge);
}
