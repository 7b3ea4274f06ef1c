// SPDX-License-Identifier: MIT
#include "report/edges.h"

#include <string.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "base/sorted.h"
#include "base/text.h"
#include "report/context.h"
#include "report/edges_spelling.h"

#define DEFAULT_TOP 20
#define MAX_CONTRASTS 5
#define EDGE_LAYOUT "%6s %11s %9s %6s  %-13s  "
#define UNDER_A_ROW "        "
#define CONTRAST_LAYOUT "%6s %9s %8s %9s %8s %7s  "

static void print_line(const struct page *page, enum style style, const char *text)
{
	page_print(page, style, "%s", text);
	page_end_line(page);
}

/* Ends a row. On a terminal, an edge that does not fit beside the figures goes under them. */
static void print_edge_row(const struct page *page, const struct phrase *cells, enum style style,
			   const char *edge)
{
	page_print(page, STYLE_PLAIN, "%s", cells->text);
	if (page->is_terminal && text_width(cells->text) + text_width(edge) > page->width) {
		page_end_line(page);
		page_paragraph(page, style, UNDER_A_ROW, "%s", edge);
	} else {
		print_line(page, style, edge);
	}
}

static void print_rest(const struct page *page, size_t count, size_t shown)
{
	if (count > shown)
		page_paragraph(page, STYLE_PLAIN, "", "... and %s more; see --top N or --json",
			       format_count(count - shown).text);
	page_end_line(page);
}

static struct quantity id_text(size_t id)
{
	struct quantity text;

	snprintf(text.text, sizeof(text.text), "%zu", id);
	return text;
}

static void print_contrast(const struct page *page, const struct edge_set *set,
			   const struct edge_contrast *contrast)
{
	const struct merged_edge *edge = &set->edges.items[contrast->id];
	struct phrase text = branch_text(&edge->from, &edge->to), cells = { "" };

	phrase_add(&cells, CONTRAST_LAYOUT, id_text(contrast->id).text,
		   format_count(contrast->calls_with).text,
		   format_figure((double)contrast->median_with_ns).text,
		   format_count(contrast->calls_without).text,
		   format_figure((double)contrast->median_without_ns).text,
		   format_share(contrast->slower_share, 1).text);
	if (contrast->alike)
		phrase_add(&text, ", and %s alike", format_count(contrast->alike).text);
	print_edge_row(page, &cells, STYLE_BOLD, text.text);
}

static void print_contrasts(const struct page *page, const struct edge_set *set,
			    const struct function_contrasts *function, size_t top)
{
	struct phrase compared = phrase_count(function->calls_compared, "kept call");

	if (function->calls_left_out)
		phrase_add(&compared, "; %s more with an unknown time or set",
			   format_count(function->calls_left_out).text);
	page_paragraph(page, function->edges.count ? STYLE_BOLD : STYLE_PLAIN, "",
		       "%s slow calls of %s apart from fast ones (%s)",
		       function->edges.count ? "Edges that set" : "No edge sets",
		       phrase_name(function->function->label, page->width).text, compared.text);
	if (function->edges.count) {
		page_print(page, STYLE_DIM, CONTRAST_LAYOUT "edge", "id", "took it", "median",
			   "did not", "median", "slower");
		page_end_line(page);
	}
	for (size_t i = 0; i < MIN(function->edges.count, top); i++)
		print_contrast(page, set, &function->edges.items[i]);
	print_rest(page, function->edges.count, top);
}

static void print_edge(const struct page *page, const struct edge_set *set,
		       const struct merged_edge *edge)
{
	const struct merged_site *site = edge->site;
	bool has_choice = site && edge->kind != BRANCH_JUMP && edge->kind != BRANCH_CALL;
	double executed = has_choice ? (double)site->taken + (double)site->not_taken : 0;
	struct phrase cells = { "" };

	phrase_add(&cells, EDGE_LAYOUT, id_text(edge - set->edges.items).text,
		   format_count(edge->count).text, format_count(edge->calls).text,
		   format_fine_share((double)edge->count, executed).text,
		   branch_kind_name(edge->kind));
	print_edge_row(page, &cells, STYLE_PLAIN, branch_text(&edge->from, &edge->to).text);
}

static void print_edge_titles(const struct page *page)
{
	page_print(page, STYLE_DIM, EDGE_LAYOUT "edge", "id", "count", "calls", "taken", "kind");
	page_end_line(page);
}

static int compare_counts(const void *left, const void *right)
{
	const struct merged_edge *a = *(const struct merged_edge *const *)left;
	const struct merged_edge *b = *(const struct merged_edge *const *)right;

	return a->count != b->count ? THREE_WAY(b->count, a->count) : THREE_WAY(a, b);
}

static int print_busiest(const struct page *page, const struct edge_set *set, size_t top)
{
	auto_free const struct merged_edge **ranked = calloc(set->edges.count + 1, sizeof(*ranked));

	if (!ranked)
		return -ENOMEM;
	for (size_t id = 0; id < set->edges.count; id++)
		ranked[id] = &set->edges.items[id];
	qsort(ranked, set->edges.count, sizeof(*ranked), compare_counts);
	page_paragraph(page, STYLE_BOLD, "", "%s taken in %s",
		       phrase_count(set->edges.count, "edge").text,
		       phrase_count(set->calls, "call").text);
	if (set->edges.count)
		print_edge_titles(page);
	for (size_t i = 0; i < MIN(set->edges.count, top); i++)
		print_edge(page, set, ranked[i]);
	print_rest(page, set->edges.count, top);
	return 0;
}

enum site_class {
	SITE_TAKEN,
	SITE_NEVER_PASSED,
	SITE_ONLY_PASSED,
	SITE_UNREACHED,
	SITE_UNKNOWN,
};

static enum site_class class_of(const struct merged_site *site)
{
	if (site->unknown)
		return SITE_UNKNOWN;
	if (site->kind == BRANCH_CONDITIONAL && site->taken && !site->not_taken)
		return SITE_NEVER_PASSED;
	return site->taken ? SITE_TAKEN : site->not_taken ? SITE_ONLY_PASSED : SITE_UNREACHED;
}

static void print_site(const struct page *page, const struct merged_site *site)
{
	struct phrase text = branch_text(&site->at, &site->target), lead = { "" };
	struct page rows = page_for_rows(page->to);

	if (site->unknown)
		phrase_add(&text, ": %s", site->unknown);
	else if (site->not_taken)
		phrase_add(&text, ", passed %s", phrase_count(site->not_taken, "time").text);
	phrase_add(&lead, "  %-13s  ", branch_kind_name(site->kind));
	page_paragraph(&rows, STYLE_PLAIN, lead.text, "%s", text.text);
}

static void print_sites(const struct page *page, const struct edge_set *set, enum site_class class,
			const char *title, size_t top)
{
	size_t count = 0;

	vec_for_each(site, &set->sites) {
		if (class_of(site) != class || count++ >= top)
			continue;
		if (count == 1)
			print_line(page, STYLE_BOLD, title);
		print_site(page, site);
	}
	if (count)
		print_rest(page, count, top);
}

static const char *first_gap_cause(const struct edge_set *set)
{
	for (size_t i = 0; i < set->count; i++)
		if (set->parts[i].stored.gaps.count)
			return set->parts[i].stored.gaps.items[0].cause;
	return "unknown";
}

static void print_omissions(const struct page *page, const struct edge_set *set, const char *where)
{
	if (set->with_edges < set->count)
		page_warning(page, "Only %zu of the %zu captures%s were recorded with --branches.",
			     set->with_edges, set->count, where);
	if (set->branches_ignored)
		page_note(page, "Edges taken %s%s were left out, as the recording asked.",
			  phrase_count(set->branches_ignored, "time").text, where);
	if (set->branches_lost || set->gap_count)
		page_warning(
			page,
			"Branches went unrecorded%s: %s known to be lost, and any in %s (the first: %s). Counts are lower bounds, and an edge that is missing may have been taken.",
			where, format_count(set->branches_lost).text,
			phrase_count(set->gap_count, "gap").text, first_gap_cause(set));
	if (set->branches_no_room || set->sites_no_room)
		page_warning(
			page,
			"There was no room%s for edges taken %s, or for %s; record fewer functions, or use --ignore-edges-in.",
			where, phrase_count(set->branches_no_room, "time").text,
			phrase_count(set->sites_no_room, "site").text);
}

static void print_legend(const struct page *page, const struct edge_report *report)
{
	const struct edge_set *set = report->set;
	bool has_contrast = false;

	vec_for_each(function, report->contrasts)
		has_contrast |= function->edges.count > 0;
	page_paragraph(
		page, STYLE_PLAIN, "",
		"'calls' took the edge at least once, themselves or in a probed callee, and 'taken' is its share of its branch's executions.%s",
		has_contrast
			? " 'slower' is how often a call that took it is slower than one that did not; the same calls took the edges that are 'alike'."
			: "");
	if (set->count == 1)
		page_paragraph(page, STYLE_PLAIN, "", "The source is %s: %s.", set->source,
			       set->parts->stored.reason);
	else
		page_paragraph(page, STYLE_PLAIN, "", "The source is %s.", set->source);
}

int edges_print_text(const struct page *page, const struct edge_report *report, size_t top)
{
	const struct edge_set *set = report->set;
	size_t rows = top ?: DEFAULT_TOP;

	context_print_headers(page, report->captures);
	page_end_line(page);
	vec_for_each(function, report->contrasts)
		print_contrasts(page, set, function, top ?: MAX_CONTRASTS);
	if (print_busiest(page, set, rows))
		return -ENOMEM;
	print_sites(page, set, SITE_ONLY_PASSED, "Branches reached but never taken", rows);
	print_sites(page, set, SITE_NEVER_PASSED, "Conditional branches always taken", rows);
	print_sites(page, set, SITE_UNREACHED, "Branches never reached", rows);
	print_sites(page, set, SITE_UNKNOWN, "Branches whose edges are unknown", rows);
	print_legend(page, report);
	print_omissions(page, set, "");
	return context_print_coverage(page, &report->captures->merged, BASIS_STATISTICS);
}

static void print_only(const struct page *page, const struct edge_change *change, size_t side)
{
	size_t count = change->only[side].count;

	if (!count)
		return;
	print_line(page, STYLE_BOLD, side == SIDE_NEW ? "Edges gained" : "Edges lost");
	print_edge_titles(page);
	for (size_t i = 0; i < MIN(count, DEFAULT_TOP); i++)
		print_edge(page, &change->sides[side], change->only[side].items[i]);
	if (count > DEFAULT_TOP)
		page_paragraph(page, STYLE_PLAIN, "", "... and %s more, which --json lists",
			       format_count(count - DEFAULT_TOP).text);
	page_end_line(page);
}

void edges_print_change(const struct page *page, const struct edge_change *change)
{
	const struct edge_set *base = &change->sides[SIDE_BASE], *new = &change->sides[SIDE_NEW];

	if (!base->with_edges && !new->with_edges)
		return;
	page_end_line(page);
	if (!edge_change_is_known(change)) {
		page_warning(
			page,
			"Only %s was recorded with --branches, which disturbs its times; edges are not compared.",
			base->with_edges ? "--base" : "--new");
		return;
	}
	print_only(page, change, SIDE_NEW);
	print_only(page, change, SIDE_BASE);
	page_paragraph(page, STYLE_PLAIN, "", "Edges: %s gained, %s lost, and %s on both sides.",
		       format_count(change->only[SIDE_NEW].count).text,
		       format_count(change->only[SIDE_BASE].count).text,
		       format_count(change->shared).text);
	if (change->has_rebuilt_file)
		page_note(
			page,
			"A file was rebuilt, so its edges are matched by symbol and offset: one that moved within its function is both lost and gained.");
	if (change->generated)
		page_note(page, "%s of generated code cannot be compared.",
			  phrase_count(change->generated, "edge").text);
	if (strcmp(base->source, new->source) != 0)
		page_warning(page, "The sources differ (%s and %s), and see different code.",
			     base->source, new->source);
	print_omissions(page, base, " in --base");
	print_omissions(page, new, " in --new");
}
