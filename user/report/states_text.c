// SPDX-License-Identifier: MIT
#include "report/states.h"

#include <sys/param.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "capture/stack_data.h"
#include "capture/state_store.h"
#include "report/context.h"
#include "report/figures.h"
#include "report/gaps.h"

#define GAP 2
#define MAX_NAME_WIDTH 32
#define MAX_ROWS_IN_SUMMARY 20
#define MAX_ROWS 200

enum column {
	COLUMN_KEY,
	COLUMN_STATE,
	COLUMN_STAYS,
	COLUMN_FIGURES,
	COLUMN_OPEN = COLUMN_FIGURES + FIGURE_COUNT,
	COLUMN_COUNT,
};

/* The first to go on a narrow page. */
static const enum figure spare_figures[] = { FIGURE_P999, FIGURE_MIN, FIGURE_P90, FIGURE_TOTAL };

static const char *title_of(int column)
{
	static const char *const titles[COLUMN_COUNT] = {
		[COLUMN_KEY] = "key",
		[COLUMN_STATE] = "state",
		[COLUMN_STAYS] = "count",
		[COLUMN_OPEN] = "open",
	};

	return titles[column] ?: figure_titles[column - COLUMN_FIGURES];
}

static struct phrase cell(const struct state_tally *tally, int column)
{
	struct phrase text = { "" };

	if (!tally)
		phrase_add(&text, "%s", title_of(column));
	else if (column == COLUMN_KEY)
		return phrase_name(tally->key ?: "", MAX_NAME_WIDTH);
	else if (column == COLUMN_STATE)
		return phrase_name(state_label(tally->state), MAX_NAME_WIDTH);
	else if (column == COLUMN_STAYS)
		phrase_add(&text, "%s", format_count(tally->durations.count).text);
	else if (column < COLUMN_OPEN)
		phrase_add(
			&text, "%s",
			format_figure(figure_of(&tally->durations, column - COLUMN_FIGURES)).text);
	else if (!tally->open)
		phrase_add(&text, "-");
	else if (tally->longest_open_ns < 0)
		phrase_add(&text, "%s (?)", format_count(tally->open).text);
	else
		phrase_add(&text, "%s (%s)", format_count(tally->open).text,
			   format_duration((double)tally->longest_open_ns).text);
	return text;
}

/* `tally` is NULL for the titles. */
static void print_row(const struct page *page, const int *widths, const struct state_tally *tally)
{
	enum style style = tally ? STYLE_PLAIN : STYLE_DIM;

	for (int column = 0; column < COLUMN_COUNT; column++) {
		struct phrase text = cell(tally, column);
		int padding = widths[column] - text_width(text.text);

		if (widths[column] && column <= COLUMN_STATE)
			page_print(page, style, "%s%*s", text.text, padding, "");
		else if (widths[column])
			page_print(page, style, "%*s%s", padding, "", text.text);
	}
	page_end_line(page);
}

static void print_table(const struct page *page, const state_tallies *tallies, size_t most_rows)
{
	size_t rows = MIN(tallies->count, most_rows);
	int widths[COLUMN_COUNT] = { 0 }, total = 0;

	if (!rows)
		return;
	for (int column = tallies->items[0].key ? 0 : COLUMN_STATE; column < COLUMN_COUNT;
	     column++) {
		widths[column] = text_width(title_of(column)) + GAP;
		for (size_t i = 0; i < rows; i++)
			widths[column] =
				MAX(widths[column],
				    text_width(cell(&tallies->items[i], column).text) + GAP);
		total += widths[column];
	}
	for (size_t i = 0; i < ARRAY_SIZE(spare_figures) && total > page->width; i++) {
		total -= widths[COLUMN_FIGURES + spare_figures[i]];
		widths[COLUMN_FIGURES + spare_figures[i]] = 0;
	}
	print_row(page, widths, NULL);
	for (size_t i = 0; i < rows; i++)
		print_row(page, widths, &tallies->items[i]);
	if (rows < tallies->count)
		page_paragraph(page, STYLE_PLAIN, "",
			       "... and %s more, which 'uprof report --states --json' lists.",
			       format_count(tallies->count - rows).text);
}

struct phrase states_heading(const struct source_summary *source)
{
	const struct state_source *first = source->first;
	struct phrase heading = { "" };

	phrase_add(&heading, "%s: %s", first->name, first->value);
	if (first->key)
		phrase_add(&heading, " by %s", first->key);
	if (first->where)
		phrase_add(&heading, ", where %s", first->where);
	return heading;
}

void states_print_notes(const struct page *page, const struct source_summary *source)
{
	static const struct {
		enum state_count count;
		bool warns;
		const char *noun;
		const char *text;
	} notes[] = {
		{ STATE_STAYS_OPEN, false, "stay",
		  "still open at the end, and in no duration. The open column has the age of the oldest." },
		{ STATE_STAYS_ENDED_WITH_PROCESS, false, "stay",
		  "cut off by the exit or exec of the process, and in no duration." },
		{ STATE_STAYS_UNCERTAIN, true, "stay",
		  "left out, as a hit may have been missed meanwhile. That befalls long stays most, so the figures may be too low." },
		{ STATE_STAYS_EVICTED, true, "stay",
		  "evicted for lack of room, the longest first, and in no duration; raise --max-keys, or narrow --where." },
		{ STATE_HITS_UNUSABLE, true, "hit",
		  "not used, as the key could not be read or the hit came out of order." },
		{ STATE_STAYS_IN_OTHER, true, "hit",
		  "put under (other), as only the first " TEXT_OF(
			  MAX_STATES) " states are kept apart." },
		{ STATE_STAYS_ONLY_OVERALL, true, "stay",
		  "in the overall figures only, as just the first " TEXT_OF(
			  MAX_KEYED_STATES) " pairs of key and state are kept." },
	};
	uint64_t timed = 0;

	vec_for_each(tally, &source->overall)
		timed += tally->durations.count;
	if (source->counts[STATE_HITS])
		page_paragraph(
			page, STYLE_PLAIN, "",
			"Figures cover %s from %s; a key's state before its first hit is unknown.",
			phrase_count(timed, "finished stay").text,
			phrase_count(source->counts[STATE_HITS], "hit").text);
	else
		page_paragraph(page, STYLE_PLAIN, "", "No hits were seen%s.",
			       source->first->where ? " that passed --where" : "");
	for (size_t i = 0; i < ARRAY_SIZE(notes); i++)
		if (source->counts[notes[i].count])
			page_paragraph(
				page, notes[i].warns ? STYLE_WARNING : STYLE_PLAIN,
				notes[i].warns ? "warning: " : "note: ", "%s %s",
				phrase_count(source->counts[notes[i].count], notes[i].noun).text,
				notes[i].text);
}

static void print_sources(const struct page *page, const struct state_summary *summary,
			  bool in_full, bool follows_text)
{
	vec_for_each(source, &summary->sources) {
		if (follows_text || source != summary->sources.items)
			page_end_line(page);
		page_paragraph(page, STYLE_BOLD, "", "States of %s", states_heading(source).text);
		print_table(page, &source->overall, in_full ? MAX_ROWS : MAX_ROWS_IN_SUMMARY);
		if (in_full && source->first->key && source->by_key.count) {
			page_end_line(page);
			print_table(page, &source->by_key, MAX_ROWS);
		}
		states_print_notes(page, source);
	}
}

int states_print_overall(const struct page *page, const struct capture *captures, size_t count,
			 const struct capture *whole, const struct name_patterns *only,
			 struct error *err)
{
	auto_cleanup(state_summary_free) struct state_summary summary = { 0 };
	int status = state_summary_build(&summary, captures, count, only, err);

	if (status || !summary.sources.count)
		return status;
	print_sources(page, &summary, false, whole->functions.count);
	/* Otherwise the notes on calls or on stacks have them. */
	if (!whole->functions.count && !capture_has_stacks(captures))
		gaps_print_errors(page, whole);
	return 0;
}

int states_print(FILE *to, const struct capture_set *set, const struct name_patterns *only,
		 bool json, struct error *err)
{
	auto_cleanup(state_summary_free) struct state_summary summary = { 0 };
	int status = state_summary_build(&summary, set->captures, set->count, only, err);
	struct page page = page_for(to);

	if (status)
		return status;
	if (!summary.sources.count && summary.left_out)
		return fail(
			err, -ENOENT,
			"-f matches no source of states; give one as --state had it, such as '%s', or leave out -f",
			phrase_name(summary.left_out, NAME_WIDTH).text);
	if (!summary.sources.count)
		return fail(
			err, -ENOENT,
			"no states were recorded; capture with --state SOURCE --key EXPR --value EXPR");
	if (json)
		return states_print_json(to, set, &summary) ? fail_no_memory(err) : 0;
	context_print_headers(&page, set);
	print_sources(&page, &summary, true, true);
	gaps_print_errors(&page, &set->merged);
	return 0;
}
