// SPDX-License-Identifier: MIT
#include "report/gaps.h"

#include <string.h>
#include <sys/param.h>

#include "capture/observer_errors.h"
#include "report/budget.h"
#include "report/edges_spelling.h"

#define MAX_NAMES 5

/* Calls of one kind, over all functions, with the names of the first few that have any. */
struct tally {
	uint64_t calls;
	struct name_list names;
};

#define EMPTY_TALLY ((struct tally){ .names.most = MAX_NAMES })

static void tally_calls(struct tally *tally, const char *label, uint64_t calls)
{
	tally->calls += calls;
	if (calls && name_list_add(&tally->names, label))
		phrase_add(&tally->names.shown, ": %s", format_count(calls).text);
}

static void print_tally(const struct page *page, bool warn, const struct tally *tally,
			const char *what, const char *consequence)
{
	if (tally->calls)
		page_paragraph(page, warn ? STYLE_WARNING : STYLE_PLAIN,
			       warn ? "warning: " : "note: ", "%s %s (%s). %s",
			       phrase_count(tally->calls, "call").text, what,
			       name_list_text(&tally->names).text, consequence);
}

void gaps_print_errors(const struct page *page, const struct capture *capture)
{
	for (size_t i = 0; i < capture->errors.count; i++) {
		const struct captured_error *error = &capture->errors.items[i];
		struct observer_error told = observer_error_describe(error->cause);

		page_paragraph(page, told.is_ordinary ? STYLE_PLAIN : STYLE_WARNING,
			       told.is_ordinary ? "note: " : "warning: ", "%s (%s)%s%s", told.text,
			       phrase_count(error->count, "time").text, error->advice ? ": " : "",
			       error->advice ?: "");
	}
}

static void print_losses(const struct page *page, const struct profile *profile)
{
	struct tally lost = EMPTY_TALLY;

	for (size_t i = 0; i < profile->entered; i++)
		tally_calls(&lost, profile->functions[i]->label,
			    profile->functions[i]->facts.calls_lost);
	print_tally(page, true, &lost, "lost",
		    "Lost calls count in the rate, and in no other figure.");
	gaps_print_errors(page, profile->capture);
}

static void print_blind_intervals(const struct page *page, const struct capture *capture)
{
	const char *causes[MAX_NAMES];
	struct phrase listed = { "" };
	size_t cause_count = 0;
	double total = 0;

	if (!capture->blind_interval_count)
		return;
	for (size_t i = 0; i < capture->blind_intervals.count; i++) {
		const struct blind_interval *blind = &capture->blind_intervals.items[i];
		size_t known = 0;

		total += (double)MAX(blind->end_ns - blind->start_ns, 0);
		while (blind->cause && known < cause_count &&
		       strcmp(causes[known], blind->cause) != 0)
			known++;
		if (!blind->cause || known < cause_count || cause_count == MAX_NAMES)
			continue;
		phrase_add(&listed, "%s%s", cause_count ? ", " : "; cause: ", blind->cause);
		causes[cause_count++] = blind->cause;
	}
	page_warning(
		page,
		"%s (%s%s in all%s). Calls made then are neither rows nor counted losses. Where new processes are the cause, --binary has no such gap.",
		phrase_count(capture->blind_interval_count, "blind interval").text,
		capture->blind_intervals.count < capture->blind_interval_count ? "at least " : "",
		format_duration(total).text, listed.text);
}

static void print_flagged(const struct page *page, const struct profile *profile)
{
	static const struct {
		const char *what;
		const char *consequence;
	} flags[ROW_FLAG_COUNT] = {
		{ "with an end that is only an upper bound",
		  "Such a call was found gone later, as after an exception or longjmp; it is counted, but left out of the times." },
		{ "ended at a tail jump",
		  "The work went on in another function, which you can probe; such a call is counted, but left out of the times." },
		{ "with an uncertain pairing of entry and return",
		  "Such a call is counted, but left out of the times." },
		{ "with unknown CPU time",
		  "That is so of a span, and of a call that ended away from its thread; it is in no CPU figure. A goroutine or coroutine that yields and comes back is not flagged, and has its thread's times and counts." },
	};

	for (int bit = 0; bit < ROW_FLAG_COUNT; bit++) {
		struct tally flagged = EMPTY_TALLY;

		for (size_t i = 0; i < profile->entered; i++)
			tally_calls(&flagged, profile->functions[i]->label,
				    profile->functions[i]->statistics.flagged[bit]);
		print_tally(page, false, &flagged, flags[bit].what, flags[bit].consequence);
	}
}

static void print_open(const struct page *page, const struct profile *profile)
{
	int64_t finished_ns = profile->capture->finished_ns;
	struct phrase consequence = { "Open calls are in no figure" };
	struct tally open = EMPTY_TALLY;
	int64_t oldest_ns = finished_ns;

	for (size_t i = 0; i < profile->entered; i++) {
		const struct captured_function *function = profile->functions[i];

		tally_calls(&open, function->label, function->calls_open);
		if (function->oldest_open_ns)
			oldest_ns = MIN(oldest_ns, function->oldest_open_ns);
	}
	if (oldest_ns < finished_ns)
		phrase_add(&consequence, "; the oldest had run for %s",
			   format_duration((double)(finished_ns - oldest_ns)).text);
	phrase_add(&consequence, ".");
	print_tally(page, false, &open, "still open at the end", consequence.text);
}

static void print_filters(const struct page *page, const struct profile *profile)
{
	int64_t slower_than_ns = profile->capture->slower_than_ns;
	struct phrase consequence = { "" };
	struct tally filtered = EMPTY_TALLY;
	struct name_list wheres = { .most = MAX_NAMES };

	for (size_t i = 0; i < profile->entered; i++) {
		const struct captured_function *function = profile->functions[i];

		tally_calls(&filtered, function->label, function->calls_filtered);
		if (function->where && name_list_add(&wheres, function->label))
			phrase_add(&wheres.shown, " --where '%s'",
				   phrase_name(function->where, 2 * NAME_WIDTH).text);
	}
	if (slower_than_ns && !profile->capture->mixes_slower_than)
		phrase_add(&consequence, "Only calls that passed --slower-than %s made rows. ",
			   format_duration((double)slower_than_ns).text);
	if (wheres.count)
		phrase_add(&consequence, "Only calls that passed %s made rows. ",
			   name_list_text(&wheres).text);
	phrase_add(
		&consequence,
		"Filtered calls were only counted: they are in the rate, and in no other figure.");
	print_tally(page, false, &filtered, "filtered out", consequence.text);
	if (filtered.calls && profile->capture->mixes_slower_than)
		page_warning(
			page,
			"The captures were not all recorded with --slower-than %s, so the figures have quicker calls from only some of them and lean to the slow side. Report each alone.",
			format_duration((double)slower_than_ns).text);
}

static void print_unread(const struct page *page, const struct profile *profile)
{
	struct tally unread = EMPTY_TALLY;
	uint64_t not_kept = 0;

	for (size_t i = 0; i < profile->entered; i++) {
		const struct captured_function *function = profile->functions[i];

		not_kept += function->strings_not_kept;
		for (size_t j = 0; j < function->samples.count; j++) {
			struct phrase name = { "" };

			phrase_add(&name, "%s of %s", function->samples.items[j].name,
				   function->label);
			tally_calls(&unread, name.text, function->samples.items[j].unread);
		}
	}
	if (unread.calls)
		page_note(
			page,
			"%s could not be read (%s). Such a value is unknown, not 0 or empty; the call's times stand.",
			phrase_count(unread.calls, "sample").text,
			name_list_text(&unread.names).text);
	if (not_kept)
		page_warning(
			page,
			"%s of those had no room under the cap on strings; --memory raises it.",
			format_count(not_kept).text);
}

void gaps_print(const struct page *page, const struct profile *profile)
{
	if (profile->capture->has_branches)
		page_warning(page, DISTURBED_NOTE);
	budget_print_notes(page, profile);
	print_losses(page, profile);
	print_blind_intervals(page, profile->capture);
	print_flagged(page, profile);
	print_open(page, profile);
	print_filters(page, profile);
	print_unread(page, profile);
}
