// SPDX-License-Identifier: MIT
#include "report/tree_notes.h"

static struct phrase *new_note(struct tree_notes *notes)
{
	notes->items[notes->count].text[0] = '\0';
	return &notes->items[notes->count++];
}

static void note_count(struct tree_notes *notes, uint64_t count, const char *noun, const char *text)
{
	if (count)
		phrase_add(new_note(notes), "%s %s", phrase_count(count, noun).text, text);
}

static void note_window(struct phrase *note, const struct tree_coverage *coverage)
{
	struct phrase calls = phrase_count(coverage->calls, "call");

	if (coverage->limit)
		phrase_add(
			note,
			"Covers the retained rows of the last %s of %s: %s, and not the %s before. The ring of %s reaches back no further%s.",
			format_duration((double)coverage->window_ns).text,
			format_duration((double)coverage->capture_ns).text, calls.text,
			format_count(coverage->calls_earlier).text,
			phrase_name(coverage->limit->label, NAME_WIDTH).text,
			coverage->is_nested_by_time ? "" : "; a larger --rows covers more");
	else if (coverage->calls_missing || coverage->calls_too_deep || coverage->blind_intervals ||
		 coverage->paused)
		phrase_add(note, "Covers the retained rows: %s.", calls.text);
	else
		phrase_add(note, "Covers all calls (%s).", format_count(coverage->calls).text);
}

void tree_notes_of(const struct call_tree *tree, struct tree_notes *notes)
{
	const struct tree_coverage *coverage = &tree->coverage;

	notes->count = 0;
	note_window(new_note(notes), coverage);
	note_count(
		notes, coverage->calls_missing, "call",
		"lost or filtered out: such time, probe cost included, stays in the caller's self time.");
	if (coverage->paused)
		phrase_add(
			new_note(notes),
			"A budget paused some functions, such as %s, and nothing here is scaled up for that: their time in the pauses stays in the caller's self time, and their callees appear under that caller. 'uprof report' has estimates.",
			phrase_name(coverage->paused->label, NAME_WIDTH).text);
	note_count(notes, coverage->blind_intervals, "blind interval",
		   "in which calls were missed: such time stays in the caller's self time.");
	note_count(notes, coverage->calls_open, "call",
		   "still open: counted up to the end of the capture, without CPU time.");
	note_count(
		notes, coverage->calls_untimed, "call",
		"of unknown duration (raised, ended at a tail jump, or paired uncertainly): counted, but such self time stays in the caller's.");
	note_count(notes, coverage->calls_below_gap, "call",
		   "whose caller has no row: placed under " UNKNOWN_CALLER_NAME ".");
	note_count(
		notes, coverage->calls_ambiguous, "call",
		"with several possible callers, as among coroutines: placed under " UNKNOWN_CALLER_NAME
		", and also left in the true caller's self time.");
	note_count(notes, coverage->calls_too_deep, "call",
		   "nested too deep to list: such time stays in the deepest caller's self time.");
	note_count(notes, coverage->spans, "span", "left out: a span belongs to no call path.");
	if (coverage->is_nested_by_time)
		phrase_add(
			new_note(notes),
			"The Python observer records no depths, so calls are nested by their times alone.");
}
