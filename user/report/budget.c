// SPDX-License-Identifier: MIT
#include "report/budget.h"

#include <math.h>
#include <sys/param.h>

#include "base/text.h"
#include "capture/budget.h"
#include "capture/json_values.h"
#include "output/json_document.h"
#include "report/marks.h"

#define TITLE "estimates"
#define MARK_AT_LEAST "+"
#define COLUMNS "  %6s  %15s  %10s  %10s  %6s"
#define COLUMNS_WIDTH 57
#define MIN_NAME_WIDTH 20
#define MAX_NAMES 5
#define MAX_LINES 20

static bool may_be_slowed(const struct captured_function *function)
{
	return function_was_paused(function) && function->arming.probe_share >= NOTABLE_PROBE_SHARE;
}

static struct quantity format_armed(const struct capture *capture,
				    const struct captured_function *function)
{
	double window_ns = (double)MAX(function_window_ns(capture, function), 1);
	double percent = 100 * (double)function_armed_ns(capture, function) / window_ns;
	struct quantity text;

	snprintf(text.text, sizeof(text.text), "%.*f%%", percent < 1 ? 2 : 1, fmin(percent, 99.9));
	return text;
}

/* To three digits, as more would claim too much. */
static struct quantity format_calls(double calls)
{
	double unit = calls < 1000 ? 1 : pow(10, floor(log10(calls)) - 2);

	return format_count((uint64_t)fmin(round(calls / unit) * unit, 0x1p63));
}

static struct quantity as_estimate(const struct captured_function *function, struct quantity figure)
{
	struct quantity text = { "-" };

	if (function->calls_seen && figure.text[0] != '-')
		snprintf(text.text, sizeof(text.text), MARK_ESTIMATE "%.29s%s", figure.text,
			 may_be_slowed(function) ? MARK_AT_LEAST : "");
	return text;
}

static struct quantity format_margin(const struct captured_function *function)
{
	double percent = 100 * function_scale_margin(function) / function_scale(function);
	struct quantity text = { "?" };

	if (!isnan(percent))
		snprintf(text.text, sizeof(text.text), "%.0f%%", fmin(ceil(percent), 9999));
	return text;
}

static void print_estimate(const struct page *page, const struct capture *capture,
			   const struct captured_function *function, int name_width)
{
	const struct call_statistics *statistics = &function->statistics;
	double scale = function_scale(function);

	page_print_name(page, STYLE_BOLD, function->label, name_width);
	page_print(page, STYLE_PLAIN, COLUMNS, format_armed(capture, function).text,
		   as_estimate(function, format_calls(scale * (double)function->calls_seen)).text,
		   as_estimate(function,
			       format_figure(scale * figure_of(&statistics->wall, FIGURE_TOTAL)))
			   .text,
		   as_estimate(function,
			       format_figure(scale * figure_of(&statistics->cpu, FIGURE_TOTAL)))
			   .text,
		   format_margin(function).text);
	page_end_line(page);
}

void budget_print_estimates(const struct page *page, const struct profile *profile,
			    size_t most_rows)
{
	size_t rows = MIN(profile->entered, most_rows);
	int name_width = 0;

	for (size_t i = 0; i < rows; i++)
		if (function_was_paused(profile->functions[i]))
			name_width = MAX(MAX(name_width, text_width(TITLE)),
					 text_width(profile->functions[i]->label));
	if (!name_width)
		return;
	name_width = MIN(name_width, MAX(page->width - COLUMNS_WIDTH, MIN_NAME_WIDTH));
	page_print(page, STYLE_DIM, "%-*s" COLUMNS, name_width, TITLE, "armed", "calls", "total",
		   "CPU", "margin");
	page_end_line(page);
	for (size_t i = 0; i < rows; i++)
		if (function_was_paused(profile->functions[i]))
			print_estimate(page, profile->capture, profile->functions[i], name_width);
	page_end_line(page);
}

void budget_print_estimate_lines(const struct page *page, const struct profile *profile)
{
	size_t count = 0;

	for (size_t i = 0; i < profile->entered && count < MAX_LINES; i++) {
		const struct captured_function *function = profile->functions[i];
		double scale = function_scale(function);

		if (!function_was_paused(function))
			continue;
		count++;
		page_paragraph(
			page, STYLE_PLAIN, "",
			"%s was armed %s of the time: %s calls and %s in all (margin %s).",
			phrase_name(function->label, NAME_WIDTH).text,
			format_armed(profile->capture, function).text,
			as_estimate(function, format_calls(scale * (double)function->calls_seen))
				.text,
			as_estimate(function,
				    format_figure(scale * figure_of(&function->statistics.wall,
								    FIGURE_TOTAL)))
				.text,
			format_margin(function).text);
	}
}

static void print_pauses(const struct page *page, const struct profile *profile)
{
	struct name_list paused = { .most = MAX_NAMES };
	bool any_slowed = false;

	for (size_t i = 0; i < profile->count; i++) {
		const struct captured_function *function = profile->functions[i];

		any_slowed |= may_be_slowed(function);
		if (function_was_paused(function))
			name_list_add(&paused, function->label);
	}
	if (paused.count)
		page_warning(
			page,
			"The budget paused %s (%s). Figures marked " MARK_ESTIMATE
			" are estimates; the rest cover only the armed time. In a pause, a function's time counts as its caller's or iteration's own.",
			phrase_count(paused.count, "function").text, name_list_text(&paused).text);
	if (any_slowed)
		page_note(
			page,
			"An estimate marked " MARK_AT_LEAST
			" is probably too low, beyond its margin: the probes may have slowed the calls that it is scaled from, many times over if the function is very short.");
}

void budget_print_notes(const struct page *page, const struct profile *profile)
{
	const struct captured_budget *budget = &profile->capture->budget;

	print_pauses(page, profile);
	if (budget->was_exceeded)
		page_warning(
			page,
			"The budget was not kept: probes could not be removed in time, and took an estimated %.3g%% in the worst second (--budget %g).",
			budget->worst_percent, budget->percent);
	else if (budget->percent)
		page_paragraph(page, STYLE_PLAIN, "",
			       "Probes took an estimated %.2g%% in the worst second (--budget %g).",
			       budget->worst_percent, budget->percent);
}

json_t *budget_json(const struct capture *capture)
{
	const struct json_member members[] = {
		{ "percent", json_plain_figure(capture->budget.percent) },
		{ "worstSecondPercent", json_plain_figure(capture->budget.worst_percent) },
		{ "kept", json_boolean(!capture->budget.was_exceeded) },
	};
	json_auto_t *budget = json_from_members(members);

	return capture->budget.percent ? json_incref(budget) : json_null();
}

json_t *budget_estimate_json(const struct captured_function *function)
{
	double scale = function_scale(function), calls = (double)function->calls_seen;
	const struct json_member members[] = {
		{ "scale", json_plain_figure(scale) },
		{ "calls", json_plain_figure(round(scale * calls)) },
		{ "marginPercent",
		  json_plain_figure(100 * function_scale_margin(function) / scale) },
		{ "wallNs",
		  json_plain_figure(round(scale * (double)function->statistics.wall.total)) },
		{ "cpuNs",
		  json_plain_figure(round(scale * (double)function->statistics.cpu.total)) },
		{ "slowedByProbes", json_boolean(may_be_slowed(function)) },
		{ "pauses", json_exact(function->arming.pause_count) },
	};
	json_auto_t *estimate = json_from_members(members);

	return function_was_paused(function) ? json_incref(estimate) : json_null();
}
