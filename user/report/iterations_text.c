// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <math.h>

#include "base/cleanup.h"
#include "capture/budget.h"
#include "report/context.h"
#include "report/figures.h"
#include "report/iterations.h"

#define PHASE_WIDTH 28
#define NARROW_PHASE_WIDTH 18
#define FULL_TABLE_WIDTH 98
#define MAX_PHASES 20
#define PHASES_A_TURN 3

static const enum figure figures[] = { FIGURE_MIN, FIGURE_P50, FIGURE_MEAN, FIGURE_P99,
				       FIGURE_MAX };

/* Such a terminal gets shorter names, no min, and only the longest phase of a turn. */
static bool is_narrow(const struct page *page)
{
	return page->width < FULL_TABLE_WIDTH;
}

static void print_name(const struct page *page, enum style style, const char *name)
{
	page_print(page, STYLE_PLAIN, "  ");
	page_print_name(page, style, name, is_narrow(page) ? NARROW_PHASE_WIDTH : PHASE_WIDTH);
}

static void print_titles(const struct page *page, const char *first)
{
	page_end_line(page);
	print_name(page, STYLE_BOLD, first);
	page_print(page, STYLE_BOLD, " %10s", "turns");
	for (size_t i = is_narrow(page); i < ARRAY_SIZE(figures); i++)
		page_print(page, STYLE_BOLD, " %7s", figure_titles[figures[i]]);
}

static void print_figures(const struct page *page, const char *name,
			  const struct distribution *distribution)
{
	page_end_line(page);
	print_name(page, STYLE_PLAIN, name);
	page_print(page, STYLE_PLAIN, " %10s", format_count(distribution->count).text);
	for (size_t i = is_narrow(page); i < ARRAY_SIZE(figures); i++)
		page_print(page, STYLE_PLAIN, " %7s",
			   format_figure(figure_of(distribution, figures[i])).text);
}

static void print_deadline(const struct page *page, const struct loops *loops,
			   const struct loop *loop)
{
	struct phrase text = { "" };

	phrase_add(&text, "Deadline %s: missed by %s of %s",
		   format_duration((double)loops->deadline_ns).text,
		   format_count(loop->missed).text,
		   phrase_count(loop->duration.count, "timed turn").text);
	/* The turns that pass a filter are no fair sample of the loop. */
	if (!loop->turns_filtered)
		phrase_add(&text, " (%s)",
			   format_share((double)loop->missed, (double)loop->duration.count).text);
	if (loop->missed)
		phrase_add(&text, ", at worst by %s",
			   format_duration((double)(loop->duration.max - loops->deadline_ns)).text);
	if (loop->missed_within_cost)
		phrase_add(&text, "; %s by no more than the estimated probe cost",
			   format_count(loop->missed_within_cost).text);
	page_paragraph(page, loop->missed ? STYLE_WARNING : STYLE_PLAIN, "  ", "%s.", text.text);
}

/* Of any function, as -f hides no probe cost. */
static bool has_calls_without_rows(const struct capture_set *set)
{
	for (size_t i = 0; i < set->count; i++)
		vec_for_each(function, &set->captures[i].functions)
			if (function->kind != KIND_SPAN &&
			    (function->calls_filtered || function->facts.calls_lost ||
			     (function->calls_seen && !function->rows_retained)))
				return true;
	return false;
}

static void print_timing(const struct page *page, const struct loops *loops,
			 const struct loop *loop)
{
	bool is_cycle = loop->opener->kind == KIND_CYCLE;
	const struct distribution *period = &loop->period;

	print_titles(page, "");
	print_figures(page, is_cycle ? "duration = period" : "duration", &loop->duration);
	if (!is_cycle)
		print_figures(page, "period", period);
	page_end_line(page);
	page_end_line(page);
	if (period->count > 1)
		page_paragraph(page, STYLE_PLAIN, "  ",
			       "Jitter: %s (standard deviation of the period), %s peak to peak.",
			       format_duration(distribution_stdev(period)).text,
			       format_duration((double)(period->max - period->min)).text);
	if (loops->deadline_ns)
		print_deadline(page, loops, loop);
	if (loop->probe_cost_ns)
		page_paragraph(
			page, STYLE_PLAIN, "  ",
			"Probe cost: an estimated %s of the mean turn (%s), not taken out.%s",
			format_duration((double)loop->probe_cost_ns / (double)loop->whole_turns)
				.text,
			format_share((double)loop->probe_cost_ns, (double)loop->whole_ns).text,
			has_calls_without_rows(loops->set)
				? " It may be more: probed calls that have no row may have been inside."
				: "");
	if (loop->turns > loop->duration.count)
		page_paragraph(page, STYLE_PLAIN, "  ", "Not timed: %s, %s.",
			       phrase_count(loop->turns - loop->duration.count, "turn").text,
			       is_cycle ? "last on a thread, or followed by a turn without a row"
					: "whose end was not seen");
	if (loop->turns_filtered)
		page_paragraph(
			page, STYLE_WARNING, "  ",
			"Not counted: %s filtered out. These figures describe only the turns that passed.",
			phrase_count(loop->turns_filtered, "turn").text);
	if (loop->turns_open)
		page_paragraph(page, STYLE_WARNING, "  ",
			       "Not counted: %s still running at the end, the oldest for %s.",
			       phrase_count(loop->turns_open, "turn").text,
			       format_duration((double)loop->longest_open_ns).text);
}

static void print_phases(const struct page *page, const struct loop *loop)
{
	uint64_t untimed = 0;
	bool any_paused = false;

	print_titles(page, "time a turn in");
	page_print(page, STYLE_BOLD, " %5s %10s", "share", "calls");
	for (size_t i = 0; i < loop->phase_count && i < MAX_PHASES; i++) {
		const struct loop_phase *phase = &loop->phases[i];
		double total_ns =
			function_was_paused(phase->function) ? NAN : (double)phase->wall.total;

		print_figures(page, phase->function->label, &phase->wall);
		page_print(page, STYLE_PLAIN, " %5s %10s",
			   format_share(total_ns, (double)loop->whole_ns).text,
			   format_count(phase->calls).text);
		untimed += phase->calls_untimed;
		any_paused |= function_was_paused(phase->function);
	}
	page_end_line(page);
	if (loop->phase_count > MAX_PHASES)
		page_paragraph(page, STYLE_PLAIN, "  ", "Not shown: %s; --json has them all.",
			       phrase_count(loop->phase_count - MAX_PHASES, "shorter phase").text);
	if (any_paused)
		page_paragraph(
			page, STYLE_WARNING, "  ",
			"A phase with no share was paused by the budget; its times are of the turns in which it was armed throughout.");
	if (untimed)
		page_paragraph(page, STYLE_WARNING, "  ",
			       "These times leave out %s of unknown duration.",
			       phrase_count(untimed, "call").text);
}

static void print_longest_phases(const struct page *page, const struct turns *turns,
				 const struct turn *turn)
{
	const struct phase *longest[PHASES_A_TURN + 1] = { 0 };

	for (const struct phase *phase = phase_at(turns, turn->first_phase); phase;
	     phase = phase_at(turns, phase->next)) {
		size_t at = PHASES_A_TURN;

		if (phase->calls == phase->calls_untimed)
			continue;
		for (; at && (!longest[at - 1] || longest[at - 1]->wall_ns < phase->wall_ns); at--)
			longest[at] = longest[at - 1];
		longest[at] = phase;
	}
	if (!turn_is_whole(turns, turn) || turn_paused_function(turns, turn))
		page_print(page, STYLE_WARNING, "  (incomplete)");
	for (size_t i = 0; i < (is_narrow(page) ? 1 : PHASES_A_TURN) && longest[i]; i++)
		page_print(page, STYLE_PLAIN, "%s %s %s", i ? "," : " ",
			   phrase_name(turns->capture->functions.items[longest[i]->function].label,
				       PHASE_WIDTH)
				   .text,
			   format_duration((double)longest[i]->wall_ns).text);
}

static void print_worst(const struct page *page, const struct loops *loops, const struct loop *loop)
{
	bool is_merged = loops->captures.count > 1;

	page_end_line(page);
	page_print(page, STYLE_BOLD, "  %s%12s %8s %8s %8s%s  longest phases",
		   is_merged ? "capture " : "", "slowest turn", "thread", "at", "duration",
		   loops->deadline_ns ? "  late by" : "");
	page_end_line(page);
	for (size_t i = 0; i < loop->worst_count; i++) {
		const struct turns *turns = loop->worst[i].turns;
		const struct turn *turn = loop->worst[i].turn;

		if (is_merged)
			page_print(page, STYLE_PLAIN, "  %6td", turns - loops->captures.items + 1);
		page_print(
			page, STYLE_PLAIN, "  %12" PRId64 " %8d %8s %8s", turn->number, turn->tid,
			format_duration((double)(turn->start_ns - turns->capture->started_ns)).text,
			format_duration((double)turn->duration_ns).text);
		if (loops->deadline_ns)
			page_print(page, STYLE_WARNING, " %8s",
				   turn_missed(loops, turn)
					   ? format_duration((double)(turn->duration_ns -
								      loops->deadline_ns))
						     .text
					   : "-");
		print_longest_phases(page, turns, turn);
		page_end_line(page);
	}
}

static void print_loop(const struct page *page, const struct loops *loops, const struct loop *loop)
{
	page_end_line(page);
	page_paragraph(page, STYLE_BOLD, "", "%s (%s): %s",
		       phrase_name(loop->opener->label, page->width).text,
		       opener_kind_name(loop->opener), phrase_count(loop->turns, "turn").text);
	print_timing(page, loops, loop);
	if (loop->phase_count)
		print_phases(page, loop);
	if (loop->untimed_with_phases)
		page_paragraph(page, loop->phase_count ? STYLE_PLAIN : STYLE_WARNING, "  ",
			       "Phases leave out the calls of %s; --iteration N lists them.",
			       phrase_count(loop->untimed_with_phases, "untimed turn").text);
	if (loop->whole_turns < loop->duration.count)
		page_paragraph(
			page, STYLE_WARNING, "  ",
			"Phases cover the newest %s: a ring may have overwritten calls of the others.",
			phrase_count(loop->whole_turns, "turn").text);
	if (loop->worst_count)
		print_worst(page, loops, loop);
}

int iterations_print_text(const struct page *page, const struct loops *loops)
{
	bool is_inferred = false;
	uint64_t outside = 0;
	uint64_t without_turn = 0;

	context_print_headers(page, loops->set);
	vec_for_each(loop, &loops->all)
		print_loop(page, loops, loop);
	page_end_line(page);
	vec_for_each(turns, &loops->captures) {
		is_inferred |= turns->capture->from_observer;
		outside += turns->rows_outside;
		without_turn += turns->rows_without_turn;
	}
	page_paragraph(
		page, STYLE_DIM, "",
		"A phase includes the calls inside it. --iteration N lists one turn's calls.");
	if (is_inferred)
		page_paragraph(
			page, STYLE_PLAIN, "",
			"The Python observer does not mark steps, so each iteration's outermost call is taken for one.");
	if (outside)
		page_paragraph(page, STYLE_PLAIN, "", "Left out: %s outside any iteration.",
			       phrase_count(outside, "call").text);
	if (without_turn)
		page_paragraph(page, STYLE_PLAIN, "",
			       "Left out: %s in iterations whose opening call has no row.",
			       phrase_count(without_turn, "call").text);
	return context_print_coverage(page, &loops->set->merged, BASIS_ROWS);
}
