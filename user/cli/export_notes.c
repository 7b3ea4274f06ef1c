// SPDX-License-Identifier: MIT
#include "cli/export_notes.h"

#include "base/cleanup.h"
#include "base/log.h"
#include "base/units.h"
#include "capture/budget.h"
#include "capture/state_reader.h"
#include "report/edges_spelling.h"
#include "report/stacks_notes.h"
#include "report/tree_notes.h"

/* Rows alone would pass for all the calls. */
static void say_what_is_missing(const struct capture *capture, bool with_open_calls)
{
	uint64_t listed = 0;
	uint64_t listed_open = 0;
	uint64_t all = 0;

	vec_for_each(function, &capture->functions) {
		listed += function->rows_retained;
		listed_open += with_open_calls ? function->open_calls.count : 0;
		all += function->calls_seen + function->calls_filtered +
		       function->facts.calls_lost + function->calls_open;
	}
	if (listed + listed_open < all)
		log_status(
			"exported the retained rows%s, which are %s of %s calls; 'uprof report' accounts for the rest",
			listed_open ? " and the open calls" : "",
			format_count(listed + listed_open).text, format_count(all).text);
}

static void say_which_stays_are_missing(const struct capture *capture)
{
	auto_cleanup(states_close) struct captured_states states = { 0 };
	struct error ignored;
	uint64_t dropped = 0;

	if (states_open(capture, &states, &ignored))
		return;
	vec_for_each(source, &states.sources)
		dropped += source->counts[STATE_ROWS_DROPPED];
	if (dropped)
		log_status("exported the newest %s of %s stays in states; --rows keeps more",
			   format_count(states.stay_count).text,
			   format_count(states.stay_count + dropped).text);
}

static void say_what_tree_covers(const struct call_tree *tree)
{
	struct tree_notes notes;

	tree_notes_of(tree, &notes);
	for (size_t i = 0; i < notes.count; i++)
		log_status("%s", notes.items[i].text);
}

void export_say_what_was_written(const struct format *format, const struct material *material)
{
	const struct capture *capture = material->capture;
	struct stack_notes notes;

	if (format->lacks_comment && capture->comment && *capture->comment)
		log_status("Comment: %s", capture->comment);
	if (capture->has_branches)
		log_status("warning: " DISTURBED_NOTE);
	if (!material->tree.coverage.paused && capture_paused_count(capture))
		log_status(
			"A budget paused %s, and calls made in a pause have no rows; 'uprof report' has estimates.",
			phrase_count(capture_paused_count(capture), "function").text);
	if (format->lists_rows)
		say_what_is_missing(capture, format->lists_open_calls);
	if (format->lists_stays)
		say_which_stays_are_missing(capture);
	else if (!format->holds_everything && capture_has_section(capture, STATES_SECTION))
		log_status("%s holds no states; states-csv, trace and html do", format->name);
	if (format->write && capture_has_stacks(capture))
		log_status("%s holds no stack samples; pprof, folded, callgrind and html do",
			   format->name);
	if (!format->write_tree)
		return;
	if (!material->has_stacks) {
		if (capture_has_stacks(capture))
			log_status(
				"Wrote the timed calls; --profile stacks writes the stack samples.");
		say_what_tree_covers(&material->tree);
		return;
	}
	if (capture->functions.count && !material->stacks.query.within)
		log_status("Wrote the stack samples; --profile calls writes the timed calls.");
	stack_notes_of(&material->stacks, &notes);
	for (size_t i = 0; i < notes.count; i++)
		log_status("%s%s", notes.items[i].is_warning ? "warning: " : "",
			   notes.items[i].words.text);
}
