// SPDX-License-Identifier: MIT
#include "report/functions.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "analysis/bins.h"
#include "base/text.h"
#include "report/figures.h"

#define INDENT "  "
#define FIGURE_WIDTH 8
#define MAX_BAR_WIDTH 40
/* What a histogram's line needs beside its bar and its count. */
#define BIN_LABEL_WIDTH 24
#define EIGHTHS 8

static void print_origin(const struct page *page, const struct function_facts *facts)
{
	struct phrase origin = { "" };

	if (facts->file)
		phrase_add(&origin, "%s at 0x%" PRIx64, facts->file, facts->address);
	if (facts->returns)
		phrase_add(&origin, "%sreturns by %s", facts->file ? ", " : "", facts->returns);
	if (*origin.text)
		page_paragraph(page, STYLE_DIM, INDENT, "%s", origin.text);
}

static void add_count(struct phrase *phrase, uint64_t count, const char *what)
{
	if (count)
		phrase_add(phrase, ", %s %s", format_count(count).text, what);
}

static void print_books(const struct page *page, const struct captured_function *function)
{
	const struct call_statistics *statistics = &function->statistics;
	struct phrase books = phrase_count(function->calls_seen, "call");

	if (!function_covers_all_calls(function))
		phrase_add(&books, "; in the %s",
			   phrase_count(statistics->calls, "retained row").text);
	add_count(&books, statistics->raised, "raised");
	add_count(&books, statistics->calls - statistics->wall.count, "left out of the times");
	add_count(&books, statistics->wall.count - statistics->cpu.count, "without CPU time");
	add_count(&books, function->facts.calls_lost, "more lost");
	add_count(&books, function->calls_filtered, "more filtered out");
	add_count(&books, function->calls_open, "more still open");
	page_paragraph(page, STYLE_PLAIN, INDENT, "%s", books.text);
}

static void print_figures(const struct page *page, const struct call_statistics *statistics)
{
	int width = page->width < 80 ? FIGURE_WIDTH - 1 : FIGURE_WIDTH;
	struct phrase titles = { INDENT "    " };
	struct phrase wall = { INDENT "wall" };
	struct phrase cpu = { INDENT "CPU " };

	for (int figure = 0; figure < FIGURE_COUNT; figure++) {
		phrase_add(&titles, " %*s", width - 1, figure_titles[figure]);
		phrase_add(&wall, " %*s", width - 1,
			   format_figure(figure_of(&statistics->wall, figure)).text);
		phrase_add(&cpu, " %*s", width - 1,
			   format_figure(figure_of(&statistics->cpu, figure)).text);
	}
	page_print(page, STYLE_DIM, "%s", titles.text);
	page_end_line(page);
	page_print(page, STYLE_PLAIN, "%s", wall.text);
	page_end_line(page);
	page_print(page, STYLE_PLAIN, "%s", cpu.text);
	page_end_line(page);
}

static void print_split(const struct page *page, const struct capture *capture,
			const struct call_statistics *statistics)
{
	struct time_split split = time_split_of(statistics);

	if (split.whole <= 0)
		return;
	if (capture_splits_waits(capture))
		page_paragraph(page, STYLE_PLAIN, INDENT "time  ",
			       "%s CPU, %s waiting for a core, %s blocked, %s other",
			       format_share(split.cpu, split.whole).text,
			       format_share(split.runqueue, split.whole).text,
			       format_share(split.blocked, split.whole).text,
			       format_share(split.other, split.whole).text);
	else
		page_paragraph(page, STYLE_PLAIN, INDENT "time  ", "%s CPU, %s off the CPU",
			       format_share(split.cpu, split.whole).text,
			       format_share(split.other, split.whole).text);
}

static void print_cost(const struct page *page, const struct captured_function *function)
{
	const struct probe_cost *cost = &function->facts.cost;
	bool near_cost = is_near_probe_cost(function);
	struct phrase inside = { "" };

	if (!cost->per_call_ns)
		return;
	if (cost->in_row_ns)
		phrase_add(&inside, ", %s of it inside each duration",
			   format_duration((double)cost->in_row_ns).text);
	page_paragraph(page, near_cost ? STYLE_WARNING : STYLE_PLAIN, INDENT "probe ",
		       "about %s a call%s%s", format_duration((double)cost->per_call_ns).text,
		       inside.text, near_cost ? ": too near to trust" : "");
}

/* Rounds up, so that a single slow call stays visible. */
static struct phrase bar(const struct page *page, double cells)
{
	static const char *const blocks[EIGHTHS] = { "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█" };
	struct phrase drawn = { "" };

	for (int left = (int)ceil(cells * EIGHTHS); left > 0; left -= EIGHTHS)
		phrase_add(&drawn, "%s", page->unicode ? blocks[MIN(left, EIGHTHS) - 1] : "#");
	return drawn;
}

static void print_histogram(const struct page *page, const struct distribution *wall)
{
	struct bins bins = bins_of(wall);
	int count_width = text_width(format_count(bins.tallest).text);
	int bar_width = MIN(page->width - BIN_LABEL_WIDTH - count_width, MAX_BAR_WIDTH);

	for (size_t i = 0; i < bins.count; i++) {
		struct bin bin = bins.items[i];

		while (!bin.count && i + 1 < bins.count && !bins.items[i + 1].count)
			bin.below_ns = bins.items[++i].below_ns;
		page_print(page, bin.count ? STYLE_PLAIN : STYLE_DIM, INDENT "%8s - %6s  %*s",
			   format_duration((double)bin.from_ns).text,
			   format_duration((double)bin.below_ns).text, count_width,
			   format_count(bin.count).text);
		if (bin.count)
			page_print(page, STYLE_BAR, " %s",
				   bar(page, bar_width * (double)bin.count / (double)bins.tallest)
					   .text);
		page_end_line(page);
	}
}

void functions_print_details(const struct page *page, const struct profile *profile)
{
	for (size_t i = 0; i < profile->entered; i++) {
		const struct captured_function *function = profile->functions[i];

		page_end_line(page);
		page_print(page, STYLE_BOLD, "%s", function->label);
		page_end_line(page);
		print_origin(page, &function->facts);
		print_books(page, function);
		if (!function->statistics.wall.count)
			continue;
		print_split(page, profile->capture, &function->statistics);
		print_cost(page, function);
		print_figures(page, &function->statistics);
		print_histogram(page, &function->statistics.wall);
	}
}
