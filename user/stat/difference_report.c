// SPDX-License-Identifier: MIT
#include <math.h>
#include <string.h>

#include "output/json_document.h"
#include "output/page.h"
#include "report/diff.h"
#include "stat/difference.h"

#define MAX_REMARKS 2
#define FAILURE_NOTE "it failed on one side, so nothing is compared"

struct remarks {
	const char *items[MAX_REMARKS];
	size_t count;
};

static struct remarks remarks_on(const struct difference *difference)
{
	struct remarks remarks = { 0 };
	bool has_runs = false;

	vec_for_each(command, &difference->commands)
		vec_for_each(compared, &command->measures)
			has_runs |= compared->change.noise_is_measured;
	if (has_runs && !difference->by_result)
		remarks.items[remarks.count++] =
			"the intervals cover the noise between runs, but not a drift of the machine from one result to the next; give 3 or more results a side, made in turn";
	if (difference->conditions_differ)
		remarks.items[remarks.count++] =
			"the results come from different hosts or CPUs, which may explain a change";
	return remarks;
}

static const char *verdict_word(const struct compared_measure *compared)
{
	if (compared->measure->kind < MEASURE_PEAK || compared->verdict > VERDICT_FASTER)
		return verdict_name(compared->verdict);
	return compared->verdict == VERDICT_SLOWER ? "larger" : "smaller";
}

static void print_measure(const struct page *page, const struct compared_measure *compared)
{
	const struct change *change = &compared->change;
	enum figure_unit unit = compared->measure->unit;

	page_print(page, STYLE_PLAIN, "  %-24s %14s %14s %8s %18s  ", compared->measure->name,
		   format_in_unit(change->before, unit).text,
		   format_in_unit(change->after, unit).text, format_change(change->percent).text,
		   change->noise_is_measured ? change_interval_text(change).text : "-");
	page_print(page, compared->verdict == VERDICT_SLOWER ? STYLE_WARNING : STYLE_PLAIN, "%s",
		   verdict_word(compared));
	if (compared->note)
		page_print(page, STYLE_DIM, ": %s", compared->note);
	page_end_line(page);
}

void difference_print_text(FILE *to, const struct difference *difference)
{
	struct remarks remarks = remarks_on(difference);
	struct page page = page_for(to);

	page_print(&page, STYLE_DIM, "  %-24s %14s %14s %8s %18s  %s", "", "base", "new", "change",
		   "interval", "verdict");
	page_end_line(&page);
	vec_for_each(command, &difference->commands) {
		page_print(&page, STYLE_BOLD, "%s", command->names[SIDE_NEW]);
		if (strcmp(command->names[SIDE_BASE], command->names[SIDE_NEW]) != 0)
			page_print(&page, STYLE_PLAIN, "  (against %s)", command->names[SIDE_BASE]);
		page_end_line(&page);
		if (command->has_failed)
			page_paragraph(&page, STYLE_WARNING, "  ", FAILURE_NOTE);
		vec_for_each(compared, &command->measures)
			print_measure(&page, compared);
		page_end_line(&page);
	}
	page_paragraph(
		&page, STYLE_PLAIN, "",
		"Figures are geometric means. The intervals hold together with %d%% confidence, and \"no change\" means within %d%%.",
		100 - FALSE_ALARM_PERCENT, NO_CHANGE_PERCENT);
	for (size_t i = 0; i < remarks.count; i++)
		page_note(&page, "%s.", remarks.items[i]);
	for (enum diff_side side = 0; side < SIDE_COUNT; side++)
		vec_for_each(name, &difference->unmatched[side])
			page_note(&page, "%s: only in %s.", *name,
				  side == SIDE_BASE ? "base" : "new");
}

static json_t *measure_json(const struct compared_measure *compared)
{
	const struct change *change = &compared->change;
	const struct json_member members[] = {
		{ "measure", json_text(compared->measure->name) },
		{ "base", json_plain_figure(change->before) },
		{ "new", json_plain_figure(change->after) },
		{ "changePercent", json_plain_figure(change->percent) },
		{ "interval", change_interval_json(change) },
		{ "verdict", json_string(verdict_word(compared)) },
		{ "note", json_text(compared->note) },
	};

	return json_from_members(members);
}

static json_t *command_json(const struct compared_command *command)
{
	static const struct saved_measure nothing;
	const struct compared_measure unknown = {
		&nothing,
		CHANGE_UNKNOWN,
		VERDICT_CANNOT_TELL,
		command->has_failed ? FAILURE_NOTE : "the sides have no measure in common",
	};
	json_t *object = json_pack("{soso}", "name", json_text(command->names[SIDE_NEW]),
				   "baseName", json_text(command->names[SIDE_BASE]));
	json_t *measures = json_array();
	int failed =
		json_object_update_new(object, measure_json(deciding_measure(command) ?: &unknown));

	vec_for_each(compared, &command->measures)
		failed |= json_array_append_new(measures, measure_json(compared));
	failed |= json_object_set_new(object, "measures", measures);
	return json_unless_failed(object, failed);
}

int difference_print_json(FILE *to, const struct difference *difference)
{
	struct remarks remarks = remarks_on(difference);
	json_t *only[SIDE_COUNT] = { json_array(), json_array() };
	json_t *commands = json_array();
	json_t *notes = json_array();
	const struct json_member members[] = {
		{ "functions", commands },
		{ "onlyInBase", only[SIDE_BASE] },
		{ "onlyInNew", only[SIDE_NEW] },
		{ "falseAlarmPercent", json_integer(FALSE_ALARM_PERCENT) },
		{ "noChangePercent", json_integer(NO_CHANGE_PERCENT) },
		{ "notes", notes },
	};
	int failed = 0;

	vec_for_each(command, &difference->commands)
		failed |= json_array_append_new(commands, command_json(command));
	for (int side = 0; side < SIDE_COUNT; side++)
		vec_for_each(name, &difference->unmatched[side])
			failed |= json_array_append_new(
				only[side], json_pack("{so}", "name", json_text(*name)));
	for (size_t i = 0; i < remarks.count; i++)
		failed |= json_array_append_new(notes, json_string(remarks.items[i]));
	if (json_print_indented(to, json_unless_failed(json_from_members(members), failed)))
		return -ENOMEM;
	fputc('\n', to);
	return 0;
}
