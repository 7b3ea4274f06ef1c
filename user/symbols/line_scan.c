// SPDX-License-Identifier: MIT
#include "symbols/line_scan.h"

#include <dwarf.h>
#include <stdio.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/sorted.h"
#include "symbols/die.h"

/* The functions that hold an address, outermost first. */
struct chain {
	Dwarf_Die *functions;
	uint32_t count;
	bool is_in_unit;
	bool is_done;
};

struct scan {
	const struct line_queries *queries;
	struct chain *chains;
	VEC(size_t) in_unit;
	FILE *output;
};

typedef int query_visitor(struct scan *scan, Dwarf_Die *die, size_t query);

/* Returns how many queries are in the code of `die`, or a negative errno. */
static int visit_queries(struct scan *scan, Dwarf_Die *die, query_visitor *visit)
{
	const struct line_queries *queries = scan->queries;
	Dwarf_Addr base, start, end;
	int found = 0;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
		/* Linkers move the functions that they discard to 0. */
		if (!start)
			continue;
		for (size_t i = sorted_lower_bound(queries->items, queries->count, address, start);
		     i < queries->count && queries->items[i].address < end; i++, found++)
			if (visit(scan, die, i))
				return -ENOMEM;
	}
	return found;
}

static int join_unit(struct scan *scan, Dwarf_Die *unit, size_t query)
{
	struct chain *chain = &scan->chains[query];

	(void)unit;
	if (chain->is_in_unit || chain->is_done)
		return 0;
	chain->is_in_unit = true;
	return vec_push(&scan->in_unit, query);
}

static int extend_chain(struct scan *scan, Dwarf_Die *function, size_t query)
{
	struct chain *chain = &scan->chains[query];

	if (dwarf_tag(function) == DW_TAG_subprogram)
		chain->count = 0;
	if (!chain->is_in_unit || chain->count == MAX_INLINE_DEPTH)
		return 0;

	Dwarf_Die *grown = reallocarray(chain->functions, chain->count + 1, sizeof(*grown));

	if (!grown)
		return -ENOMEM;
	grown[chain->count++] = *function;
	chain->functions = grown;
	return 0;
}

/* Returns whether its children may hold a query. One walk of a unit serves all its queries. */
static int visit_die(void *scan, Dwarf_Die *die)
{
	int found;

	switch (dwarf_tag(die)) {
	case DW_TAG_subprogram:
		found = visit_queries(scan, die, extend_chain);
		/* gcc nests the code of a lambda in the function that defines it. */
		return found ?: !dwarf_hasattr(die, DW_AT_declaration);
	case DW_TAG_inlined_subroutine:
		return visit_queries(scan, die, extend_chain);
	case DW_TAG_lexical_block:
	case DW_TAG_namespace:
	case DW_TAG_module:
	case DW_TAG_class_type:
	case DW_TAG_structure_type:
	case DW_TAG_union_type:
	case DW_TAG_enumeration_type:
		return true;
	default:
		return false;
	}
}

static const char *function_name(Dwarf_Die *function)
{
	return die_linkage_name(function) ?: die_text(function, DW_AT_name);
}

static void emit_place(FILE *output, const struct line_record *record, Dwarf_Die *unit,
		       const char *function, const char *file)
{
	const char *folder = die_text(unit, DW_AT_comp_dir);

	fwrite(record, sizeof(*record), 1, output);
	fprintf(output, "%s%c", function ?: "", 0);
	if (file && file[0] != '/' && folder && folder[0] == '/')
		fprintf(output, "%s/", folder);
	fprintf(output, "%s%c", file ?: "", 0);
}

static void emit_query(struct scan *scan, Dwarf_Die *unit, size_t query)
{
	struct chain *chain = &scan->chains[query];
	Dwarf_Line *row = dwarf_getsrc_die(unit, scan->queries->items[query].address);
	const char *file = row ? dwarf_linesrc(row, NULL, NULL) : NULL;
	struct line_record record;
	Dwarf_Files *files = NULL;
	int line = 0;

	memset(&record, 0, sizeof(record));
	record.index = scan->queries->items[query].index;
	record.line = row && !dwarf_lineno(row, &line) ? line : 0;
	if (row && !chain->count)
		emit_place(scan->output, &record, unit, NULL, file);
	dwarf_getsrcfiles(unit, &files, NULL);
	for (uint32_t i = chain->count; i--;) {
		Dwarf_Die *function = &chain->functions[i];

		record.places_left = i;
		record.function_line = die_number(function, DW_AT_decl_line, 0);
		emit_place(scan->output, &record, unit, function_name(function), file);
		record.line = die_number(function, DW_AT_call_line, 0);
		file = dwarf_filesrc(files, die_number(function, DW_AT_call_file, 0), NULL, NULL);
	}
	chain->is_done = row || chain->count;
	chain->is_in_unit = false;
	chain->count = 0;
	free(take_pointer(chain->functions));
}

static int scan_unit(struct scan *scan, Dwarf_Die *unit)
{
	scan->in_unit.count = 0;

	int status = visit_queries(scan, unit, join_unit);

	if (status < 0 || !scan->in_unit.count)
		return status < 0 ? status : 0;
	status = die_walk(unit, visit_die, scan);
	vec_for_each(query, &scan->in_unit)
		emit_query(scan, unit, *query);
	/* What is written by now counts even if time runs out. */
	return fflush(scan->output) ? -EPIPE : status;
}

/* .debug_aranges would be quicker, but clang writes none. */
int line_scan(Dwarf *dwarf, const void *queries, int output)
{
	struct scan scan = { .queries = queries };
	auto_free struct chain *chains = calloc(scan.queries->count + 1, sizeof(*chains));
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;
	uint8_t type;
	int status = 0, ended = 0;

	scan.chains = chains;
	/* Never closed: the child's result follows on the same descriptor. */
	scan.output = fdopen(output, "w");
	if (!chains || !scan.output)
		return -ENOMEM;
	while (!status && !(ended = dwarf_get_units(dwarf, unit, &unit, NULL, &type, &die, NULL)))
		if (type == DW_UT_compile || type == DW_UT_skeleton)
			status = scan_unit(&scan, &die);
	vec_free(&scan.in_unit);
	return ended < 0 ? -EBADMSG : status;
}
