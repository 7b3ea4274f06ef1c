// SPDX-License-Identifier: MIT
#include "report/diff.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "capture/json_values.h"
#include "output/json_document.h"
#include "output/page.h"
#include "report/edges.h"

#define PERCENT(macro) TEXT_OF(macro) "%"
#define MAX_NAMES 8
#define FIGURES_WIDTH 66
#define MIN_NAME_WIDTH 20
#define MAX_REMARKS 5
#define HUGE_PERCENT 1e5

static const char *const caveat_texts[CAVEAT_COUNT] = {
	[CAVEAT_NO_CALLS] = "one side has no call with a known duration",
	[CAVEAT_FEW_CALLS] = "too few calls for an interval; record for longer, or more often",
	[CAVEAT_ONE_CAPTURE] =
		("a side has only one capture of it, so run-to-run noise is unknown. The interval assumes up to " PERCENT(
			ASSUMED_NOISE_PERCENT) " and has no stated confidence; give 3 or more captures a side"),
	[CAVEAT_DISTURBED] =
		"times are disturbed by --branches, so there is no verdict; time the calls without it",
	[CAVEAT_FILTERED] =
		"calls were filtered out, by duration or not alike on both sides, so there is no verdict; record without the filter",
	[CAVEAT_SAME_FILTER] = "only the calls that passed --where are compared",
	[CAVEAT_MANY_UNTIMED] = ("over " PERCENT(
		MAX_UNTIMED_PERCENT) " of a side's calls were lost or have no known duration, so there is no verdict; 'uprof report' gives the causes"),
	[CAVEAT_SOME_UNTIMED] = "a few calls were lost or have no known duration, and are left out",
	[CAVEAT_RETAINED_ONLY] = "only the retained rows are compared, not all calls",
	[CAVEAT_PAUSED] =
		"a budget paused it, so only the calls made while it was armed are compared",
	[CAVEAT_NEAR_COST] =
		"too near the probe's cost, which makes a change look smaller and can hide it; probe a caller",
	[CAVEAT_METHODS_DIFFER] =
		"the return methods differ, so the interval is wider by the probe's cost; record both sides with the same --returns",
	[CAVEAT_NOTES_DIFFER] =
		"its captures have different notes on how it was traced, so they may not time the same work; 'uprof report' shows them",
	[CAVEAT_COSTS_DIFFER] =
		"the probe's cost differs, so the interval is wider by the difference",
	[CAVEAT_POOLED] = "several functions of this name, such as clones, are taken as one",
	[CAVEAT_MEAN_DECIDES] =
		"the figures are of the mean, which moved where the typical call did not; look at the slowest calls",
};

/* What is to be said of the comparison as a whole. */
struct remarks {
	struct phrase items[MAX_REMARKS];
	size_t count;
};

static struct remarks remarks_on(const struct comparison *comparison)
{
	const char *const *renamed = comparison->matching.renamed;
	struct remarks remarks = { 0 };

	if (renamed[SIDE_BASE] && renamed[SIDE_NEW])
		phrase_add(&remarks.items[remarks.count++],
			   "%s and %s are taken for two builds of one file",
			   text_base_name(renamed[SIDE_BASE]), text_base_name(renamed[SIDE_NEW]));
	if (comparison->hosts_differ)
		phrase_add(&remarks.items[remarks.count++],
			   "the captures come from different hosts, which may explain a change");
	if (comparison->has_blind_intervals)
		phrase_add(&remarks.items[remarks.count++],
			   "calls made in blind intervals are missing; 'uprof report' lists those");
	if (comparison->has_pauses)
		phrase_add(
			&remarks.items[remarks.count++],
			"a caller of a paused function paid for its probes only part of the time; record both sides with the same --budget");
	if (comparison->never_called)
		phrase_add(&remarks.items[remarks.count++], "%s had no calls on either side",
			   phrase_count(comparison->never_called, "function").text);
	return remarks;
}

struct quantity format_change(double percent)
{
	struct quantity text = { "-" };

	if (percent >= HUGE_PERCENT)
		snprintf(text.text, sizeof(text.text), "%+.0e%%", percent);
	else if (!isnan(percent))
		snprintf(text.text, sizeof(text.text), "%+.*f%%", fabs(percent) < 100, percent);
	return text;
}

struct phrase change_interval_text(const struct change *change)
{
	struct phrase interval = { "" };

	if (isnan(change->low_percent))
		return (struct phrase){ "-" };
	phrase_add(&interval, "%s to %s", format_change(change->low_percent).text,
		   format_change(change->high_percent).text);
	return interval;
}

static void print_row(const struct page *page, const struct compared_function *function, int width)
{
	static const enum style styles[VERDICT_COUNT] = {
		[VERDICT_SLOWER] = STYLE_WARNING,
		[VERDICT_FASTER] = STYLE_BAR,
		[VERDICT_CANNOT_TELL] = STYLE_DIM,
	};
	const struct change *change = deciding_change(function);

	page_print_name(page, STYLE_PLAIN, function->name, width);
	page_print(page, STYLE_PLAIN, " %8s %8s %8s %18s %8s  ", format_figure(change->before).text,
		   format_figure(change->after).text, format_change(change->percent).text,
		   change_interval_text(change).text, format_change(function->mean.percent).text);
	page_print(page, styles[function->verdict], "%s", verdict_name(function->verdict));
	page_end_line(page);
}

static void print_table(const struct page *page, const struct comparison *comparison)
{
	int width = (int)strlen("function");
	bool any_measured = false;

	vec_for_each(function, &comparison->functions) {
		width = MAX(width, text_width(function->name));
		any_measured |= function->typical.noise_is_measured;
	}
	width = MIN(width, MAX(page->width - FIGURES_WIDTH, MIN_NAME_WIDTH));
	page_print(page, STYLE_BOLD, "%-*s %8s %8s %8s %18s %8s  %s", width, "function", "base",
		   "new", "change", "interval", "mean", "verdict");
	page_end_line(page);
	vec_for_each(function, &comparison->functions)
		print_row(page, function, width);
	page_end_line(page);
	page_paragraph(
		page, STYLE_PLAIN, "",
		"Times are of the typical call (the geometric mean); \"mean\" is the change in the plain mean.");
	if (any_measured)
		page_paragraph(
			page, STYLE_PLAIN, "",
			"With several captures a side, the intervals hold together with %d%% confidence, and \"no change\" means within %d%%.",
			100 - FALSE_ALARM_PERCENT, NO_CHANGE_PERCENT);
}

static void print_list(const struct page *page, const struct name_list *list, const char *what)
{
	if (list->count)
		page_note(page, "%s: %s.", name_list_text(list).text, what);
}

static void print_notes(const struct page *page, const struct comparison *comparison)
{
	struct remarks remarks = remarks_on(comparison);

	for (size_t i = 0; i < remarks.count; i++)
		page_note(page, "%s.", remarks.items[i].text);
	for (int caveat = 0; caveat < CAVEAT_COUNT; caveat++) {
		struct name_list list = { .most = MAX_NAMES };

		vec_for_each(function, &comparison->functions)
			if (function->caveats[caveat])
				name_list_add(&list, function->name);
		print_list(page, &list, caveat_texts[caveat]);
	}
	for (enum diff_side side = 0; side < SIDE_COUNT; side++) {
		struct name_list list = { .most = MAX_NAMES };

		vec_for_each(function, &comparison->unmatched)
			if (function->side == side)
				name_list_add(&list, function->name);
		print_list(page, &list, side == SIDE_BASE ? "only in base" : "only in new");
	}
}

void diff_print_text(FILE *to, const struct comparison *comparison)
{
	struct page page = page_for(to);

	page_paragraph(&page, STYLE_PLAIN, "", "Wall time a call: %s of base, %zu of new",
		       phrase_count(comparison->captures[SIDE_BASE], "capture").text,
		       comparison->captures[SIDE_NEW]);
	page_end_line(&page);
	print_table(&page, comparison);
	print_notes(&page, comparison);
}

json_t *change_interval_json(const struct change *change)
{
	return json_pack("[oo]", json_plain_figure(change->low_percent),
			 json_plain_figure(change->high_percent));
}

static json_t *side_json(const struct compared_function *function, enum diff_side side)
{
	const struct change *typical = &function->typical, *mean = &function->mean;
	const struct json_member members[] = {
		{ "captures", json_exact(function->captures[side]) },
		{ "calls", json_exact(function->calls[side]) },
		{ "typicalNs",
		  json_plain_figure(side == SIDE_BASE ? typical->before : typical->after) },
		{ "meanNs", json_plain_figure(side == SIDE_BASE ? mean->before : mean->after) },
	};

	return json_from_members(members);
}

static json_t *caveats_json(const struct compared_function *function)
{
	json_t *array = json_array();
	int failed = 0;

	for (int caveat = 0; caveat < CAVEAT_COUNT; caveat++)
		if (function->caveats[caveat])
			failed |= json_array_append_new(array, json_string(caveat_texts[caveat]));
	return json_unless_failed(array, failed);
}

static json_t *function_json(const struct compared_function *function)
{
	const struct change *change = deciding_change(function);
	const struct json_member members[] = {
		{ "name", json_text(function->name) },
		{ "file", json_text(function->file) },
		{ "changePercent", json_plain_figure(change->percent) },
		{ "interval", change_interval_json(change) },
		{ "verdict", json_string(verdict_name(function->verdict)) },
		{ "confidencePercent",
		  json_plain_figure(change->noise_is_measured ? 100 - FALSE_ALARM_PERCENT : NAN) },
		{ "statistic", json_string(change == &function->mean ? "mean" : "typical") },
		{ "base", side_json(function, SIDE_BASE) },
		{ "new", side_json(function, SIDE_NEW) },
		{ "notes", caveats_json(function) },
	};

	return json_from_members(members);
}

int diff_print_json(FILE *to, const struct comparison *comparison, const struct edge_change *edges)
{
	struct remarks remarks = remarks_on(comparison);
	json_t *only[SIDE_COUNT] = { json_array(), json_array() };
	json_t *functions = json_array();
	json_t *notes = json_array();
	const struct json_member members[] = {
		{ "functions", functions },
		{ "onlyInBase", only[SIDE_BASE] },
		{ "onlyInNew", only[SIDE_NEW] },
		{ "edges", edge_change_json(edges) },
		{ "falseAlarmPercent", json_integer(FALSE_ALARM_PERCENT) },
		{ "noChangePercent", json_integer(NO_CHANGE_PERCENT) },
		{ "notes", notes },
	};
	int failed = 0;

	vec_for_each(function, &comparison->functions)
		failed |= json_array_append_new(functions, function_json(function));
	vec_for_each(function, &comparison->unmatched)
		failed |= json_array_append_new(
			only[function->side], json_pack("{soso}", "name", json_text(function->name),
							"file", json_text(function->file)));
	for (size_t i = 0; i < remarks.count; i++)
		failed |= json_array_append_new(notes, json_text(remarks.items[i].text));
	if (json_print_indented(to, json_unless_failed(json_from_members(members), failed)))
		return -ENOMEM;
	fputc('\n', to);
	return 0;
}
