// SPDX-License-Identifier: MIT
#include "report/counters.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "output/json_document.h"

#define FIGURES_WIDTH 56
#define MAX_COUNTER_WIDTH 28
#define MIN_NAME_WIDTH 16
#define MIN_WHOLE_MEAN 100

static double mean_of(const struct counter_totals *totals)
{
	return totals->calls ? (double)totals->total / (double)totals->calls : NAN;
}

static struct quantity format_counted(const struct sample_column *column, double value)
{
	struct quantity text = { "-" };

	if (!column->totals.calls)
		return text;
	if (strcasestr(column->name, "-clock"))
		return format_duration(value);
	if (value < 0x1p63 && (value == floor(value) || value >= MIN_WHOLE_MEAN))
		return format_count((uint64_t)round(value));
	snprintf(text.text, sizeof(text.text), "%.3g", value);
	return text;
}

static void print_padded(const struct page *page, enum style style, const char *text, int width)
{
	page_print_name(page, style, text, width);
	page_print(page, STYLE_PLAIN, "  ");
}

static void print_function(const struct page *page, const struct captured_function *function,
			   int name_width, int counter_width)
{
	const char *name = function->label;

	vec_for_each(column, &function->samples) {
		const struct counter_totals *totals = &column->totals;

		if (!column->is_counter)
			continue;
		print_padded(page, STYLE_BOLD, name, name_width);
		print_padded(page, STYLE_PLAIN, column->name, counter_width);
		page_print(page, STYLE_PLAIN, "%14s %11s %13s %11s",
			   format_counted(column, (double)totals->total).text,
			   format_counted(column, mean_of(totals)).text,
			   format_counted(column, (double)totals->max).text,
			   format_count(totals->calls).text);
		page_end_line(page);
		name = "";
	}
}

void counters_print_text(const struct page *page, const struct profile *profile, size_t rows)
{
	int name_width = text_width("function"), counter_width = 0;

	for (size_t row = 0; row < rows; row++) {
		name_width = MAX(name_width, text_width(profile->functions[row]->label));
		vec_for_each(column, &profile->functions[row]->samples)
			if (column->is_counter)
				counter_width = MAX(counter_width, text_width(column->name));
	}
	if (!counter_width)
		return;
	counter_width = MIN(MAX(counter_width, text_width("counter")), MAX_COUNTER_WIDTH);
	name_width =
		MIN(name_width, MAX(page->width - FIGURES_WIDTH - counter_width, MIN_NAME_WIDTH));
	page_print(page, STYLE_DIM, "%-*s  %-*s  %14s %11s %13s %11s", name_width, "function",
		   counter_width, "counter", "total", "mean", "max", "calls");
	page_end_line(page);
	for (size_t row = 0; row < rows; row++)
		print_function(page, profile->functions[row], name_width, counter_width);
	page_end_line(page);
}

static json_t *totals_json(const struct counter_totals *totals)
{
	const struct json_member members[] = {
		{ "calls", json_exact(totals->calls) },
		{ "total", totals->calls ? json_exact(totals->total) : json_null() },
		{ "mean", json_plain_figure(mean_of(totals)) },
		{ "max", totals->calls ? json_exact(totals->max) : json_null() },
	};

	return json_from_members(members);
}

json_t *counters_json(const struct captured_function *function)
{
	json_t *object = json_object();
	int failed = 0;

	vec_for_each(column, &function->samples)
		if (column->is_counter)
			failed |= json_object_set_new(object, column->name,
						      totals_json(&column->totals));
	return json_unless_failed(object, failed);
}
