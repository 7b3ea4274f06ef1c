// SPDX-License-Identifier: MIT
#include "cli/list_output.h"

#include <inttypes.h>
#include <jansson.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "capture/json_values.h"
#include "output/page.h"

/* A longer name gets a line of its own, or in a pipe pushes the rest of its row along. */
#define WIDEST_NAME_COLUMN 48
#define MIN_REASON_COLUMN 28

struct column_widths {
	int name;
	int file;
};

static const char *cost_name(const struct planned_function *function)
{
	return function->fast ? "fast" : "slow";
}

static const char *file_name(const struct plan *plan, size_t file)
{
	return text_base_name(plan_file(plan, file)->path);
}

static void widen(int *width, const char *text, int most)
{
	int length = (int)strnlen(text, most + 1);

	if (length > *width && length <= most)
		*width = length;
}

static struct column_widths measure(const struct plan *plan)
{
	struct column_widths widths = { (int)strlen("FUNCTION"), (int)strlen("FILE") };

	for (size_t i = 0; i < plan_function_count(plan); i++)
		widen(&widths.name, plan_function(plan, i)->label, WIDEST_NAME_COLUMN);
	for (size_t i = 0; i < plan_skipped_count(plan); i++)
		widen(&widths.name, plan_skipped(plan, i)->label, WIDEST_NAME_COLUMN);
	for (size_t i = 0; i < plan_file_count(plan); i++)
		widen(&widths.file, file_name(plan, i), WIDEST_NAME_COLUMN);
	return widths;
}

static void print_row(const struct page *page, struct column_widths widths, const char *name,
		      const char *method, const char *cost, const char *file, const char *reason)
{
	auto_free char *shown_name = text_printable(name);
	auto_free char *shown_file = text_printable(file);
	auto_free char *cells = NULL;

	/* The name stays whole, to be copied, and the other cells stay in their columns. */
	if (page->is_terminal && shown_name && text_width(shown_name) > widths.name) {
		puts(shown_name);
		*shown_name = '\0';
	}
	cells = text_format("%-*s  %-9s  %-4s  %-*s  ", widths.name, shown_name ?: "?", method,
			    cost, widths.file, shown_file ?: "?");
	if (cells && text_width(cells) + MIN_REASON_COLUMN <= page->width) {
		page_paragraph(page, STYLE_PLAIN, cells, "%s", reason);
		return;
	}
	puts(cells ?: "?");
	page_paragraph(page, STYLE_DIM, "    ", "%s", reason);
}

void list_print_table(const struct plan *plan)
{
	struct column_widths widths = measure(plan);
	struct page page = page_for_rows(stdout);

	print_row(&page, widths, "FUNCTION", "RETURNS", "COST", "FILE", "REASON");
	for (size_t i = 0; i < plan_function_count(plan); i++) {
		const struct planned_function *function = plan_function(plan, i);

		print_row(&page, widths, function->label, return_method_name(function->method),
			  cost_name(function), file_name(plan, function->file), function->reason);
		vec_for_each(warning, &function->warnings)
			page_paragraph(&page, STYLE_WARNING, "  warning: ", "%s", *warning);
		if (plan_caveat(function))
			page_paragraph(&page, STYLE_PLAIN, "  note: ", "%s", plan_caveat(function));
	}
	for (size_t i = 0; i < plan_skipped_count(plan); i++) {
		const struct skipped_function *skipped = plan_skipped(plan, i);

		print_row(&page, widths, skipped->label, "skipped", "-",
			  file_name(plan, skipped->file), skipped->reason);
	}
}

static json_t *json_address(uint64_t address)
{
	return json_sprintf("0x%" PRIx64, address);
}

/* Returns NULL, having freed both, if either is NULL or memory runs out. */
static json_t *append(json_t *array, json_t *item)
{
	if (!json_array_append_new(array, item))
		return array;
	json_decref(array);
	return NULL;
}

static json_t *site_to_json(const struct site *site)
{
	static const char *const roles[] = {
		[SITE_ENTRY] = "entry",	       [SITE_RETURN] = "return",
		[SITE_TAIL_JUMP] = "tailJump", [SITE_INDIRECT_JUMP] = "indirectJump",
		[SITE_LOOP_BACK] = "loopBack", [SITE_EARLY_RETURN] = "earlyReturn",
	};

	return json_pack("{s:s, s:o, s:b}", "role", roles[site->role], "address",
			 json_address(site->address), "emulated", site->emulated);
}

static json_t *function_to_json(const struct plan *plan, size_t index)
{
	const struct planned_function *function = plan_function(plan, index);
	json_t *warnings = json_array(), *sites = json_array();

	vec_for_each(warning, &function->warnings)
		warnings = append(warnings, json_text(*warning));
	vec_for_each(site, &function->sites)
		sites = append(sites, site_to_json(site));
	return json_pack("{s:o, s:o, s:o, s:o, s:s, s:s, s:o, s:o, s:s?, s:o}", "name",
			 json_text(function->label), "symbol", json_text(function->symbol), "file",
			 json_text(plan_file(plan, function->file)->path), "address",
			 json_address(function->address), "returns",
			 return_method_name(function->method), "cost", cost_name(function),
			 "reason", json_text(function->reason), "warnings", warnings, "note",
			 plan_caveat(function), "sites", sites);
}

static json_t *skipped_to_json(const struct plan *plan, size_t index)
{
	const struct skipped_function *skipped = plan_skipped(plan, index);

	return json_pack("{s:o, s:o, s:o, s:o}", "name", json_text(skipped->label), "file",
			 json_text(plan_file(plan, skipped->file)->path), "address",
			 json_address(skipped->address), "reason", json_text(skipped->reason));
}

/* Takes `item`. Jansson escapes every control code but DEL. */
static int print_json_item(json_t *item)
{
	auto_free char *text = item ? json_dumps(item, JSON_ENSURE_ASCII) : NULL;

	json_decref(item);
	for (const char *c = text; c && *c; c++) {
		if (*c == '\x7f')
			fputs("\\u007f", stdout);
		else
			putchar(*c);
	}
	return text ? 0 : -ENOMEM;
}

/* An item at a time, since a large program has some hundred thousand. */
static int print_json_array(const char *key, const struct plan *plan, size_t count,
			    json_t *(*item_at)(const struct plan *, size_t))
{
	printf("\"%s\": [", key);
	for (size_t i = 0; i < count; i++) {
		fputs(i ? ",\n  " : "\n  ", stdout);
		if (print_json_item(item_at(plan, i)))
			return -ENOMEM;
	}
	fputs(count ? "\n]" : "]", stdout);
	return 0;
}

int list_print_json(const struct plan *plan, struct error *err)
{
	static const char *const stack_uses[] = {
		[STACKS_PLAIN] = "plain",
		[STACKS_SWITCHED] = "switched",
		[STACKS_COPIED] = "copied",
	};

	printf("{\"stacks\": \"%s\", ", stack_uses[plan_stack_use(plan)]);
	if (print_json_array("functions", plan, plan_function_count(plan), function_to_json))
		return fail_no_memory(err);
	fputs(", ", stdout);
	if (print_json_array("skipped", plan, plan_skipped_count(plan), skipped_to_json))
		return fail_no_memory(err);
	puts("}");
	return 0;
}
