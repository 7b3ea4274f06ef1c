// SPDX-License-Identifier: MIT
#include "report/context.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "capture/snapshot.h"
#include "report/gaps.h"
#include "report/marks.h"

#define MAX_HEADERS 6

void context_print_header(const struct page *page, const struct capture *capture)
{
	const char *signal_name = sigabbrev_np(capture->stop_signal);
	struct phrase line = phrase_name(capture->program ?: "capture", page->width);

	if (capture->pid)
		phrase_add(&line, " (pid %" PRId64 ")", capture->pid);
	else
		phrase_add(&line, " (every process)");
	if (capture->host)
		phrase_add(&line, " on %s", capture->host);
	phrase_add(&line, ", traced for %s",
		   format_duration((double)(capture->finished_ns - capture->started_ns)).text);
	if (capture->started_at && strlen(capture->started_at) > 19 &&
	    text_ends_with(capture->started_at, "Z"))
		phrase_add(&line, " from %.10s %.8s UTC", capture->started_at,
			   capture->started_at + 11);
	else if (capture->started_at)
		phrase_add(&line, " from %s", capture->started_at);
	if (capture->stop_signal && signal_name)
		phrase_add(&line, ", until SIG%s", signal_name);
	if (capture->from_observer)
		phrase_add(&line, " by the Python observer");
	page_paragraph(page, STYLE_BOLD, "", "%s", line.text);
	if (snapshot_reason(capture))
		page_paragraph(page, STYLE_PLAIN, "snapshot: ", "%s; the trace went on.",
			       snapshot_reason(capture));
	if (capture->comment && *capture->comment)
		page_paragraph(page, STYLE_PLAIN, "comment: ", "%s", capture->comment);
}

void context_print_headers(const struct page *page, const struct capture_set *set)
{
	size_t shown = set->count > MAX_HEADERS ? MAX_HEADERS - 1 : set->count;

	if (set->count > 1)
		page_paragraph(page, STYLE_BOLD, "",
			       "%s merged, with rates over those that probed the function:",
			       phrase_count(set->count, "capture").text);
	for (size_t i = 0; i < shown; i++)
		context_print_header(page, &set->captures[i]);
	if (shown < set->count)
		page_paragraph(page, STYLE_PLAIN, "", "... and %zu more", set->count - shown);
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

void context_print_basis(const struct page *page, const struct capture *capture, enum basis basis)
{
	struct coverage coverage = coverage_of(capture, basis);
	struct quantity retained = format_count(coverage.retained);
	struct phrase covered = calls_covered(&coverage);

	if (!coverage.seen)
		return;
	if (coverage.covered < coverage.seen && basis == BASIS_ROWS)
		page_warning(
			page,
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

int context_print_coverage(const struct page *page, const struct capture *capture, enum basis basis)
{
	auto_cleanup(profile_free) struct profile profile = { 0 };

	if (profile_build(capture, &profile))
		return -ENOMEM;
	context_print_basis(page, capture, basis);
	gaps_print(page, &profile);
	return 0;
}
