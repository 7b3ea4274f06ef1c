// SPDX-License-Identifier: MIT
#include "report/rankings.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "analysis/figures.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "report/context.h"
#include "report/cost.h"
#include "report/edges_spelling.h"
#include "report/marks.h"

#define MAX_GROUPS 50
#define THREAD_NAME_WIDTH 16
#define VALUE_WIDTH 60
#define MAX_STRING_WIDTH 200
#define SLOW_CALL_LAYOUT "%7s %8s %7s %7s %7s %7s %9s %8s  "
#define MIN_WIDTH_FOR_ONE_LINE 110
#define UNDER_A_ROW "           "
#define GROUP_LAYOUT "%10s %7s %8s %7s %7s %7s %7s %4s  "
#define GROUP_FIGURES_WIDTH 68

/* Quoted, so that no string can pass for a number or for an unread value. */
static struct phrase value_text(const struct sample *value, bool is_negative, int width)
{
	struct phrase text = { "" };

	if (!value->known)
		phrase_add(&text, "(unread)");
	else if (value->string)
		phrase_add(&text, "\"%s\"%s", phrase_name(value->string->text, width).text,
			   value->string->is_cut ? " (cut)" : "");
	else if (is_negative)
		phrase_add(&text, "%" PRId64, value->number);
	else
		phrase_add(&text, "%" PRIu64, (uint64_t)value->number);
	return text;
}

static void add_thread_name(struct phrase *text, const struct capture *capture, int64_t tid)
{
	const char *name = capture_thread_name(capture, tid);

	if (name)
		phrase_add(text, " (%s)", phrase_name(name, THREAD_NAME_WIDTH).text);
}

static void add_capture(struct phrase *text, const struct capture_set *set,
			const struct capture *capture)
{
	if (capture && set->count > 1)
		phrase_add(text, " in capture %td", capture - set->captures + 1);
}

static void print_doubt(const struct page *page, const struct included_cost *cost)
{
	page_print(page, STYLE_WARNING, "%s ", cost->is_rank_in_doubt ? MARK_RANK_IN_DOUBT : " ");
}

static void print_arguments(const struct page *page, const struct slow_call *call)
{
	for (size_t i = 0; i < call->function->samples.count; i++) {
		const struct sample_column *column = &call->function->samples.items[i];
		bool is_negative =
			column->type == SAMPLE_KIND_SIGNED && call->samples[i].number < 0;

		page_paragraph(page, STYLE_PLAIN, UNDER_A_ROW, "%s = %s", column->name,
			       value_text(&call->samples[i], is_negative, MAX_STRING_WIDTH).text);
	}
}

static bool has_room_for_names(const struct page *page)
{
	return !page->is_terminal || page->width >= MIN_WIDTH_FOR_ONE_LINE;
}

static void print_slow_call(const struct page *page, const struct capture_set *set,
			    const struct slow_call *call)
{
	const struct row *row = &call->row;
	struct time_split split = time_split_of_call(call->capture, row);
	struct phrase iteration = { "" };
	struct phrase thread = { "" };

	if (row->iteration < 0)
		phrase_add(&iteration, "-");
	else
		phrase_add(&iteration, "%" PRId64, row->iteration);
	phrase_add(&thread, "%s on thread %" PRId64, row->raised ? ", raised," : "", row->tid);
	add_thread_name(&thread, call->capture, row->tid);
	add_capture(&thread, set, call->capture);
	print_doubt(page, &call->cost);
	page_print(page, STYLE_PLAIN, SLOW_CALL_LAYOUT,
		   format_figure((double)row_wall_ns(row)).text,
		   format_included_cost(&call->cost).text, format_figure(split.cpu).text,
		   format_figure(split.runqueue).text, format_figure(split.blocked).text,
		   format_figure(split.other).text, iteration.text,
		   format_figure(fmax((double)row->start_ns - (double)call->capture->started_ns, 0))
			   .text);
	if (!has_room_for_names(page)) {
		page_end_line(page);
		page_print(page, STYLE_PLAIN, UNDER_A_ROW);
	}
	page_print(page, STYLE_BOLD, "%s",
		   phrase_name(merged_function(set, call->function)->label, page->width).text);
	page_print(page, STYLE_DIM, "%s", thread.text);
	page_end_line(page);
	print_arguments(page, call);
}

static void print_uncertain_ranks(const struct page *page, const struct slowest *slowest)
{
	struct phrase text = { "Calls that were not kept may belong anywhere" };

	if (slowest->certain)
		phrase_add(&text, " after the first %s", format_count(slowest->certain).text);
	page_warning(page, "%s here%s.", text.text,
		     slowest->set->merged.from_observer ? "" : "; --keep-slowest keeps more");
}

int slowest_print_text(const struct page *page, const struct slowest *slowest)
{
	auto_cleanup(call_edges_free) struct call_edges taken = { 0 };
	struct cost_marks marks = { 0 };

	context_print_headers(page, slowest->set);
	page_end_line(page);
	if (slowest->calls.count)
		page_print(page, STYLE_DIM, "  " SLOW_CALL_LAYOUT "%s", "wall", "probes", "CPU",
			   "waiting", "blocked", "other", "iteration", "at",
			   has_room_for_names(page) ? "function" : "");
	else
		page_print(page, STYLE_PLAIN, "No call with a known duration has a row.");
	page_end_line(page);
	vec_for_each(call, &slowest->calls) {
		int has_edges =
			edge_set_of_call(&slowest->edges, call->capture, &call->row, &taken);

		if (has_edges < 0)
			return has_edges;
		print_slow_call(page, slowest->set, call);
		if (has_edges)
			page_paragraph(page, STYLE_PLAIN, UNDER_A_ROW "edges: ", "%s",
				       call_edges_text(&taken).text);
		cost_marks_add(&marks, &call->cost);
	}
	page_end_line(page);
	if (slowest->calls.count)
		page_paragraph(
			page, STYLE_PLAIN, "",
			"'waiting' is for a core, and 'at' is the call's start within its capture.%s",
			slowest->edges.with_edges ? " --edges lists the edges by these ids." : "");
	cost_marks_print(page, &marks);
	if (slowest->basis == BASIS_ROWS)
		print_uncertain_ranks(page, slowest);
	return context_print_coverage(page, &slowest->set->merged, slowest->basis);
}

static struct phrase group_name(const struct page *page, const struct grouping *grouping,
				const struct group_key *key)
{
	struct phrase name = value_text(&key->value, key->is_negative,
					MAX(page->width - GROUP_FIGURES_WIDTH, VALUE_WIDTH));

	if (grouping->source == GROUP_BY_THREAD || grouping->source == GROUP_BY_PROCESS)
		add_thread_name(&name, key->capture, key->value.number);
	add_capture(&name, &grouping->scope, key->capture);
	return name;
}

static void make_room_after_group(const struct page *page, int width)
{
	if (page->is_terminal && GROUP_FIGURES_WIDTH + width > page->width) {
		page_end_line(page);
		page_print(page, STYLE_PLAIN, UNDER_A_ROW);
	}
}

static int print_group(const struct page *page, const struct grouping *grouping,
		       const struct group *group)
{
	auto_cleanup(group_times_free) struct group_times times = { 0 };
	const struct distribution *wall = &times.wall;
	struct phrase name = group_name(page, grouping, &group->key), function = { "" };
	bool knows_cpu;

	if (group_times_of(grouping, group, &times))
		return -ENOMEM;
	knows_cpu = times.cpu.count == wall->count;
	print_doubt(page, &group->cost);
	page_print(page, STYLE_PLAIN, GROUP_LAYOUT, format_count(group->calls).text,
		   format_figure(figure_of(wall, FIGURE_TOTAL)).text,
		   format_included_cost(&group->cost).text,
		   format_figure(figure_of(wall, FIGURE_MEAN)).text,
		   format_figure(figure_of(wall, FIGURE_P50)).text,
		   format_figure(figure_of(wall, FIGURE_P99)).text,
		   format_figure(figure_of(wall, FIGURE_MAX)).text,
		   format_share((double)MIN(times.cpu.total, wall->total),
				knows_cpu ? (double)wall->total : 0)
			   .text);
	if (grouping->scope.merged.functions.count > 1)
		phrase_add(&function,
			   "%s: ", phrase_name(group->key.function->label, VALUE_WIDTH).text);
	make_room_after_group(page, text_width(function.text) + text_width(name.text));
	page_print(page, STYLE_PLAIN, "%s", function.text);
	page_print(page, STYLE_BOLD, "%s", name.text);
	page_end_line(page);
	return 0;
}

int groups_print_text(const struct page *page, const struct grouping *grouping)
{
	const struct capture *scope = &grouping->scope.merged;
	size_t shown = MIN(grouping->groups.count, MAX_GROUPS);
	struct cost_marks marks = { 0 };

	context_print_headers(page, &grouping->scope);
	page_end_line(page);
	if (shown)
		page_print(page, STYLE_DIM, "  " GROUP_LAYOUT "%s", "calls", "total", "probes",
			   "mean", "p50", "p99", "max", "CPU", grouping->column);
	else
		page_print(page, STYLE_PLAIN, "There are no rows to group by %s", grouping->column);
	if (scope->functions.count == 1) {
		const char *label = scope->functions.items->label;

		make_room_after_group(page, text_width(grouping->column) + text_width(" of ") +
						    text_width(label));
		page_print(page, shown ? STYLE_DIM : STYLE_PLAIN, " of %s", label);
	}
	page_end_line(page);
	for (size_t i = 0; i < shown; i++) {
		if (print_group(page, grouping, &grouping->groups.items[i]))
			return -ENOMEM;
		cost_marks_add(&marks, &grouping->groups.items[i].cost);
	}
	if (shown < grouping->groups.count)
		page_paragraph(page, STYLE_PLAIN, "", "... and %s more, which --json lists",
			       format_count(grouping->groups.count - shown).text);
	page_end_line(page);
	cost_marks_print(page, &marks);
	return context_print_coverage(page, scope, BASIS_ROWS);
}
