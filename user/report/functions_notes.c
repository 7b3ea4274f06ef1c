// SPDX-License-Identifier: MIT
#include "report/functions.h"

#include <string.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "capture/arming.h"
#include "report/budget.h"
#include "report/context.h"
#include "report/cost.h"
#include "report/edges_spelling.h"
#include "report/marks.h"

#define MOST_NAMES 5
#define NAME_WIDTH 48
#define MOST_GROUPS 10
#define WARNING "warning: "
#define NOTE "note: "

/* Calls of one kind, over all functions, with the names of the first few that have any. */
struct tally {
	uint64_t calls;
	size_t functions;
	struct phrase names;
};

static void tally_name(struct tally *tally, const char *label)
{
	if (++tally->functions <= MOST_NAMES)
		phrase_add(&tally->names, "%s%s", tally->functions > 1 ? ", " : "",
			   phrase_name(label, NAME_WIDTH).text);
}

static void tally_calls(struct tally *tally, const char *label, uint64_t calls)
{
	if (!calls)
		return;
	tally->calls += calls;
	tally_name(tally, label);
	if (tally->functions <= MOST_NAMES)
		phrase_add(&tally->names, ": %s", format_count(calls).text);
}

static struct phrase tally_list(const struct tally *tally)
{
	struct phrase list = tally->names;

	if (tally->functions > MOST_NAMES)
		phrase_add(&list, " and %s more", format_count(tally->functions - MOST_NAMES).text);
	return list;
}

static void print_tally(const struct page *page, bool warn, const struct tally *tally,
			const char *what, const char *consequence)
{
	if (tally->calls)
		page_paragraph(page, warn ? STYLE_WARNING : STYLE_PLAIN, warn ? WARNING : NOTE,
			       "%s %s (%s). %s", phrase_count(tally->calls, "call").text, what,
			       tally_list(tally).text, consequence);
}

/* A clause to end a sentence with. */
static const char *what_keeps_more(const struct capture *capture)
{
	if (capture->from_observer)
		return "";
	for (size_t i = 0; i < capture->functions.count; i++) {
		const struct captured_function *function = &capture->functions.items[i];

		if (function->rows_retained < MIN(function->calls_seen, capture->rows_asked))
			return "; --memory keeps more";
	}
	return "; --rows keeps more";
}

static struct phrase calls_covered(const struct coverage *coverage)
{
	struct phrase text = { "" };

	if (coverage->filtered)
		phrase_add(&text, "only the calls that passed the filters (%s of %s)",
			   format_count(coverage->seen).text,
			   format_count(coverage->seen + coverage->filtered).text);
	else if (coverage->functions_paused)
		phrase_add(&text, "only the calls made while armed (%s)",
			   format_count(coverage->seen).text);
	else
		phrase_add(&text, "all calls seen (%s)", format_count(coverage->seen).text);
	return text;
}

static void print_coverage(const struct page *page, const struct capture *capture, enum basis basis)
{
	struct coverage coverage = coverage_of(capture, basis);
	struct quantity retained = format_count(coverage.retained);
	struct phrase covered = calls_covered(&coverage);

	if (!coverage.seen)
		return;
	if (coverage.covered < coverage.seen && basis == BASIS_ROWS)
		page_paragraph(
			page, STYLE_WARNING, WARNING,
			"This view covers only the retained rows, not all calls: the newest %s of %s %s%s.",
			retained.text, format_count(coverage.seen).text,
			coverage.filtered ? "that passed the filters" : "seen",
			what_keeps_more(capture));
	else if (coverage.covered < coverage.seen)
		page_paragraph(
			page, STYLE_WARNING, MARK_PARTIAL " ",
			"Times and raised counts cover only the retained rows, not all calls: the capture keeps the newest %s of %s, and no statistics of the rest.",
			retained.text, phrase_count(coverage.seen, "call").text);
	else if (basis == BASIS_SLOWEST)
		page_paragraph(page, STYLE_PLAIN, "", "The ranking covers %s.", covered.text);
	else if (coverage.retained < coverage.seen)
		page_paragraph(page, STYLE_PLAIN, "",
			       "Figures cover %s. The newest %s are retained as rows%s.",
			       covered.text, retained.text, what_keeps_more(capture));
	else
		page_paragraph(page, STYLE_PLAIN, "",
			       "Figures cover %s, and each is retained as a row.", covered.text);
}

static void print_cost(const struct page *page, const struct profile *profile)
{
	int64_t least = INT64_MAX;
	int64_t most = 0;
	double total = 0;
	bool near_cost = false;
	struct cost_marks marks = { 0 };

	for (size_t i = 0; i < profile->capture->functions.count; i++) {
		const struct captured_function *function = &profile->capture->functions.items[i];
		int64_t cost = function->facts.cost.per_call_ns;

		cost_marks_add(&marks, &profile->costs[i]);
		near_cost |= is_near_probe_cost(function);
		/* A span has no probes but those of its two functions. */
		if (!function->calls_seen || !cost || function->kind == KIND_SPAN)
			continue;
		least = MIN(least, cost);
		most = MAX(most, cost);
		total += function_probe_ns(function);
	}
	if (most)
		page_paragraph(
			page, STYLE_PLAIN, "",
			"Probe cost is about %s%s%s a call, or %s in all; times are as measured.",
			format_duration((double)least).text, least < most ? " to " : "",
			least < most ? format_duration((double)most).text : "",
			format_duration(total).text);
	else if (profile->entered && !profile->capture->from_observer)
		page_paragraph(page, STYLE_PLAIN, "",
			       "Probe cost was not calibrated; times include some of it.");
	cost_marks_print(page, &marks);
	if (near_cost)
		page_paragraph(
			page, STYLE_WARNING, MARK_NEAR_COST " ",
			"Too near the probe's cost to trust: it is over 1/%d of the median. The count is not affected; to time such a function, probe its caller.",
			TRUSTED_COST_MULTIPLE);
}

void context_print_errors(const struct page *page, const struct capture *capture)
{
	for (size_t i = 0; i < capture->errors.count; i++) {
		const struct captured_error *error = &capture->errors.items[i];

		page_paragraph(page, STYLE_WARNING, WARNING, "%s (%s)%s%s", error->cause,
			       phrase_count(error->count, "time").text, error->advice ? ": " : "",
			       error->advice ?: "");
	}
}

static void print_losses(const struct page *page, const struct profile *profile)
{
	struct tally lost = { 0 };

	for (size_t i = 0; i < profile->entered; i++)
		tally_calls(&lost, profile->functions[i]->label,
			    profile->functions[i]->facts.calls_lost);
	print_tally(page, true, &lost, "lost",
		    "Lost calls count in the rate, and in no other figure.");
	context_print_errors(page, profile->capture);
}

static void print_blind_intervals(const struct page *page, const struct capture *capture)
{
	const char *causes[MOST_NAMES];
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
		if (!blind->cause || known < cause_count || cause_count == MOST_NAMES)
			continue;
		phrase_add(&listed, "%s%s", cause_count ? ", " : "; cause: ", blind->cause);
		causes[cause_count++] = blind->cause;
	}
	page_paragraph(
		page, STYLE_WARNING, WARNING,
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
		  "That is so of a span, and of a call that ended away from its thread; it is in no CPU figure." },
	};

	for (int bit = 0; bit < ROW_FLAG_COUNT; bit++) {
		struct tally flagged = { 0 };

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
	struct tally open = { 0 };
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
	struct tally filtered = { 0 };
	struct tally wheres = { 0 };

	for (size_t i = 0; i < profile->entered; i++) {
		const struct captured_function *function = profile->functions[i];

		tally_calls(&filtered, function->label, function->calls_filtered);
		if (function->where && ++wheres.functions <= MOST_NAMES)
			phrase_add(&wheres.names, "%s%s --where '%s'",
				   wheres.functions > 1 ? ", " : "",
				   phrase_name(function->label, NAME_WIDTH).text,
				   phrase_name(function->where, 2 * NAME_WIDTH).text);
	}
	if (slower_than_ns)
		phrase_add(&consequence, "Only calls that passed --slower-than %s made rows. ",
			   format_duration((double)slower_than_ns).text);
	if (wheres.functions)
		phrase_add(&consequence, "Only calls that passed %s made rows. ",
			   tally_list(&wheres).text);
	phrase_add(
		&consequence,
		"Filtered calls were only counted: they are in the rate, and in no other figure.");
	print_tally(page, false, &filtered, "filtered out", consequence.text);
}

static void print_unread(const struct page *page, const struct profile *profile)
{
	struct tally unread = { 0 };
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
		page_paragraph(
			page, STYLE_PLAIN, NOTE,
			"%s could not be read (%s). Such a value is unknown, not 0 or empty; the call's times stand.",
			phrase_count(unread.calls, "sample").text, tally_list(&unread).text);
	if (not_kept)
		page_paragraph(
			page, STYLE_WARNING, WARNING,
			"%s of those had no room under the cap on strings; --memory raises it.",
			format_count(not_kept).text);
}

static void print_gaps(const struct page *page, const struct profile *profile)
{
	if (profile->capture->has_branches)
		page_paragraph(page, STYLE_WARNING, WARNING, DISTURBED_NOTE);
	budget_print_notes(page, profile);
	print_losses(page, profile);
	print_blind_intervals(page, profile->capture);
	print_flagged(page, profile);
	print_open(page, profile);
	print_filters(page, profile);
	print_unread(page, profile);
}

int context_print_coverage(const struct page *page, const struct capture *capture, enum basis basis)
{
	auto_cleanup(profile_free) struct profile profile = { 0 };

	if (profile_build(capture, &profile))
		return -ENOMEM;
	print_coverage(page, capture, basis);
	print_gaps(page, &profile);
	return 0;
}

/* Functions that share a note, such as all those of one library, share a paragraph. */
static void print_function_notes(const struct page *page,
				 const struct captured_function *const *functions, size_t count,
				 bool idle)
{
	const char *notes[MOST_GROUPS];
	struct tally groups[MOST_GROUPS] = { 0 };
	struct tally unexplained = { 0 };
	struct tally further = { 0 };
	size_t group_count = 0;

	for (size_t i = 0; i < count; i++) {
		const char *note = functions[i]->facts.note;
		size_t group = 0;

		while (note && group < group_count && strcmp(notes[group], note) != 0)
			group++;
		if (note && group == group_count && group < MOST_GROUPS)
			notes[group_count++] = note;
		tally_name(!note		 ? &unexplained
			   : group < MOST_GROUPS ? &groups[group]
						 : &further,
			   functions[i]->label);
	}
	for (size_t group = 0; group < group_count; group++)
		page_paragraph(page, STYLE_PLAIN, NOTE, "%s%s: %s", idle ? "no calls to " : "",
			       tally_list(&groups[group]).text, notes[group]);
	if (further.functions)
		page_paragraph(page, STYLE_PLAIN, NOTE,
			       "%s%s: see the notes in 'uprof report --json'.",
			       idle ? "no calls to " : "", tally_list(&further).text);
	if (idle && unexplained.functions)
		page_paragraph(page, STYLE_PLAIN, NOTE, "no calls to %s.",
			       tally_list(&unexplained).text);
}

void functions_print_notes(const struct page *page, const struct profile *profile)
{
	if (!profile->entered)
		page_paragraph(page, STYLE_PLAIN, "", "No calls were seen, with %s probed.",
			       phrase_count(profile->count, "function").text);
	print_coverage(page, profile->capture, BASIS_STATISTICS);
	print_cost(page, profile);
	print_gaps(page, profile);
	print_function_notes(page, profile->functions, profile->entered, false);
	print_function_notes(page, profile->functions + profile->entered,
			     profile->count - profile->entered, true);
}
