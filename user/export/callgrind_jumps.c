// SPDX-License-Identifier: MIT
#include "export/callgrind_jumps.h"

#include <inttypes.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "export/callgrind_writer.h"

/* A leading bracket would be read as the number of a name. */
static int print_name(FILE *to, const char *key, const char *name)
{
	auto_free char *printable = text_printable(name ?: CALLGRIND_UNKNOWN);

	if (!printable)
		return -ENOMEM;
	fprintf(to, "%s=%s%s\n", key, *printable == '(' ? "_" : "", printable);
	return 0;
}

static bool differ(const char *a, const char *b)
{
	return strcmp(a ?: CALLGRIND_UNKNOWN, b ?: CALLGRIND_UNKNOWN) != 0;
}

static int print_jump(FILE *to, const struct merged_edge *edge)
{
	const struct code_place *from = &edge->from, *target = &edge->to;
	int status;

	fputs("\nfl=" CALLGRIND_UNKNOWN "\n", to);
	status = print_name(to, "ob", from->file->path) ?: print_name(to, "fn", from->symbol);
	if (!status && from->source)
		status = print_name(to, "fi", from->source);
	if (!status && differ(from->source, target->source))
		status = print_name(to, "jfi", target->source);
	if (!status && differ(from->symbol, target->symbol))
		status = print_name(to, "jfn", target->symbol);
	if (edge->kind == BRANCH_CONDITIONAL && edge->site)
		fprintf(to, "jcnd=%" PRIu64 "/%" PRIu64, edge->count,
			edge->site->taken + edge->site->not_taken);
	else
		fprintf(to, "jump=%" PRIu64, edge->count);
	fprintf(to, " 0x%" PRIx64 " %u\n0x%" PRIx64 " %u\n", target->address, target->line,
		from->address, from->line);
	return status;
}

int callgrind_print_jumps(FILE *to, const struct edge_set *set)
{
	int status = 0;

	vec_for_each(edge, &set->edges)
		if (edge->kind == BRANCH_CONDITIONAL || edge->kind == BRANCH_JUMP ||
		    edge->kind == BRANCH_INDIRECT_JUMP)
			status = status ?: print_jump(to, edge);
	return status;
}
