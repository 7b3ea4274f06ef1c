// SPDX-License-Identifier: MIT
#include "report/functions.h"

#include <sys/param.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "capture/budget.h"
#include "report/budget.h"
#include "report/cost.h"
#include "report/counters.h"
#include "report/figures.h"
#include "report/marks.h"

#define NAME_TITLE "function"
#define GAP 2
#define MARKS_WIDTH 4

enum column {
	COLUMN_CALLS,
	COLUMN_RATE,
	COLUMN_RAISED,
	COLUMN_TOTAL,
	COLUMN_PROBES,
	/* The figures after the total follow, each at this plus its number. */
	COLUMN_FIGURES = COLUMN_PROBES - FIGURE_TOTAL,
	COLUMN_CPU = COLUMN_FIGURES + FIGURE_COUNT,
	COLUMN_COUNT,
};

/* In order of priority, where the names leave room. The details always have the figures. */
static const int optional_columns[] = {
	COLUMN_FIGURES + FIGURE_MEAN, COLUMN_RATE,
	COLUMN_FIGURES + FIGURE_P90,  COLUMN_FIGURES + FIGURE_STDEV,
	COLUMN_FIGURES + FIGURE_MIN,  COLUMN_FIGURES + FIGURE_P999,
};

struct table {
	const struct page *page;
	const struct profile *profile;
	size_t rows;
	int name_width;
	int widths[COLUMN_COUNT]; /* with the gap; 0 if left out */
};

static const char *column_title(int column)
{
	static const char *const titles[COLUMN_COUNT] = {
		[COLUMN_CALLS] = "calls", [COLUMN_RATE] = "rate",     [COLUMN_RAISED] = "raised",
		[COLUMN_TOTAL] = "total", [COLUMN_PROBES] = "probes", [COLUMN_CPU] = "CPU",
	};

	return titles[column] ?: figure_titles[column - COLUMN_FIGURES];
}

static struct quantity format_rate(double rate, bool is_estimate)
{
	const char *prefix = rate >= 999.5e3 ? "M" : rate >= 999.5 ? "k" : "";
	double scaled = rate / (rate >= 999.5e3 ? 1e6 : rate >= 999.5 ? 1e3 : 1);
	struct quantity formatted = { "-" };

	if (rate > 0)
		snprintf(formatted.text, sizeof(formatted.text), "%s%.3g%s/s",
			 is_estimate ? MARK_ESTIMATE : "", scaled, prefix);
	return formatted;
}

static struct quantity cell(const struct table *table, size_t row, int column)
{
	const struct captured_function *function = table->profile->functions[row];
	const struct call_statistics *statistics = &function->statistics;
	struct time_split split = time_split_of(statistics);

	switch (column) {
	case COLUMN_CALLS:
		return format_count(function->calls_seen);
	case COLUMN_RATE:
		return format_rate(call_rate(table->profile->capture, function),
				   function_was_paused(function));
	case COLUMN_RAISED:
		return format_count(statistics->raised);
	case COLUMN_TOTAL:
		return format_figure(figure_of(&statistics->wall, FIGURE_TOTAL));
	case COLUMN_PROBES:
		return format_included_cost(profile_cost(table->profile, row));
	case COLUMN_CPU:
		return format_share(split.cpu, split.whole);
	default:
		return format_figure(figure_of(&statistics->wall, column - COLUMN_FIGURES));
	}
}

static int column_width(const struct table *table, int column)
{
	int width = text_width(column_title(column));
	bool needed = column != COLUMN_RAISED && column != COLUMN_PROBES;

	for (size_t row = 0; row < table->rows; row++) {
		int own = text_width(cell(table, row, column).text);

		width = MAX(width, own);
		needed |= column == COLUMN_PROBES
				  ? profile_cost(table->profile, row)->most_ns > 0
				  : table->profile->functions[row]->statistics.raised > 0;
	}
	return needed ? GAP + width : 0;
}

static struct phrase row_name(const struct table *table, size_t row)
{
	return phrase_name(table->profile->functions[row]->label, table->page->width);
}

static void lay_out(struct table *table)
{
	int room = table->page->width - MARKS_WIDTH;

	for (int column = 0; column < COLUMN_COUNT; column++) {
		table->widths[column] = column_width(table, column);
		room -= table->widths[column];
	}
	for (size_t i = 0; i < ARRAY_SIZE(optional_columns); i++)
		room += table->widths[optional_columns[i]];
	table->name_width = text_width(NAME_TITLE);
	for (size_t row = 0; row < table->rows; row++) {
		int width = text_width(row_name(table, row).text);

		if (width > table->name_width && width <= room)
			table->name_width = width;
	}
	room -= table->name_width;
	for (size_t i = 0; i < ARRAY_SIZE(optional_columns); i++) {
		room -= table->widths[optional_columns[i]];
		if (room < 0)
			table->widths[optional_columns[i]] = 0;
	}
}

/* A name too long for its column gets a line of its own. */
static void print_row(const struct table *table, size_t row)
{
	const struct captured_function *function = table->profile->functions[row];
	struct phrase name = row_name(table, row);
	int padding = table->name_width - text_width(name.text);
	bool near_cost = is_near_probe_cost(function);
	bool partial = !function_covers_all_calls(function);
	bool in_doubt = profile_cost(table->profile, row)->is_rank_in_doubt;
	struct phrase cells = { "" };

	page_print(table->page, STYLE_BOLD, "%s", name.text);
	if (padding < 0) {
		page_end_line(table->page);
		padding = table->name_width;
	}
	for (int column = 0; column < COLUMN_COUNT; column++)
		if (table->widths[column])
			phrase_add(&cells, "%*s", table->widths[column],
				   cell(table, row, column).text);
	page_print(table->page, STYLE_PLAIN, "%*s%s", padding, "", cells.text);
	if (near_cost || partial || in_doubt)
		page_print(table->page, STYLE_WARNING, " %s%s%s", near_cost ? MARK_NEAR_COST : "",
			   partial ? MARK_PARTIAL : "", in_doubt ? MARK_RANK_IN_DOUBT : "");
	page_end_line(table->page);
}

void functions_print_table(const struct page *page, const struct profile *profile, size_t most_rows)
{
	struct table table = { .page = page,
			       .profile = profile,
			       .rows = MIN(profile->entered, most_rows) };
	struct phrase titles = { "" };

	if (!table.rows)
		return;
	lay_out(&table);
	for (int column = 0; column < COLUMN_COUNT; column++)
		if (table.widths[column])
			phrase_add(&titles, "%*s", table.widths[column], column_title(column));
	page_print(page, STYLE_DIM, "%-*s%s", table.name_width, NAME_TITLE, titles.text);
	page_end_line(page);
	for (size_t row = 0; row < table.rows; row++)
		print_row(&table, row);
	if (table.rows < profile->entered)
		page_paragraph(page, STYLE_PLAIN, "", "... and %s more, which 'uprof report' lists",
			       format_count(profile->entered - table.rows).text);
	page_end_line(page);
	budget_print_estimates(page, profile, most_rows);
	counters_print_text(page, profile, table.rows);
}
