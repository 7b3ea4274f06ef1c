// SPDX-License-Identifier: MIT
#include <fnmatch.h>
#include <string.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "report/stacks.h"
#include "report/stacks_notes.h"

#define FIGURES_WIDTH 34
#define MAX_FILE_WIDTH 28
#define INLINED_MARK " (inlined)"

struct table {
	const struct sampled_function **rows;
	size_t count;
	size_t unlisted;
	size_t in_trunk;
	int name_width;
	int file_width;
};

bool stack_listing_has(const struct stack_listing *listing, const struct sampled_function *function)
{
	size_t count = listing->only ? listing->only->patterns.count : 0;

	for (size_t i = 0; i < count; i++) {
		const char *pattern = listing->only->patterns.items[i];

		if (!strcmp(pattern, function->name) || !strcmp(pattern, function->symbol) ||
		    !fnmatch(pattern, function->name, 0))
			return true;
	}
	return !count && function->kind != CODE_KIND_UNKNOWN_CALLERS;
}

static struct phrase name_cell(const struct sampled_function *function, int width)
{
	const char *mark = function->kind == CODE_KIND_INLINED ? INLINED_MARK : "";
	struct phrase cell = phrase_name(function->name, width - (int)strlen(mark));

	phrase_add(&cell, "%s", mark);
	return cell;
}

static struct phrase file_cell(const struct sampled_function *function)
{
	return phrase_name(function->kind == CODE_KIND_GENERATED ? "(generated)"
								 : text_base_name(function->file),
			   MAX_FILE_WIDTH);
}

/* A chain of outer callers, all with the same total, would fill the table. Its last stands for it.
 */
static bool is_in_trunk(const struct stack_profile *profile, const struct stack_listing *listing,
			const struct sampled_function *const *at)
{
	if (profile->functions.count <= listing->most_rows ||
	    (listing->only && listing->only->patterns.count))
		return false;
	return !at[0]->self.samples && at[0]->total.ns > stack_profile_time(profile).ns / 2 &&
	       at[1] && at[1]->total.ns == at[0]->total.ns;
}

static void choose_rows(struct table *table, const struct page *page,
			const struct stack_profile *profile, const struct stack_listing *listing,
			enum stack_order order)
{
	for (const struct sampled_function **at = table->rows; *at; at++) {
		if (!stack_listing_has(listing, *at) || (order == BY_SELF && !(*at)->self.samples))
			continue;
		if (is_in_trunk(profile, listing, at)) {
			table->in_trunk++;
			table->unlisted++;
			continue;
		}
		if (table->count == listing->most_rows) {
			table->unlisted++;
			continue;
		}
		table->rows[table->count++] = *at;
		table->file_width = MAX(table->file_width, text_width(file_cell(*at).text));
	}

	int most = MAX(page->width - FIGURES_WIDTH - table->file_width - 2, 24);

	for (size_t i = 0; i < table->count; i++)
		table->name_width =
			MAX(table->name_width, text_width(name_cell(table->rows[i], most).text));
}

static void print_row(const struct page *page, const struct table *table,
		      const struct sampled_function *function, double all_ns)
{
	struct phrase name = name_cell(function, table->name_width), file = file_cell(function);

	page_print(page, STYLE_PLAIN, "%6s %8s  %6s %8s  %s",
		   format_fine_share(function->self.ns, all_ns).text,
		   format_count(function->self.samples).text,
		   format_fine_share(function->total.ns, all_ns).text,
		   format_count(function->total.samples).text, name.text);
	if (*file.text)
		page_print(page, STYLE_DIM, "%*s  %s", table->name_width - text_width(name.text),
			   "", file.text);
	page_end_line(page);
}

static int print_table(const struct page *page, const struct stack_profile *profile,
		       const struct stack_listing *listing, enum stack_order order)
{
	auto_free const struct sampled_function **ranked = stack_profile_rank(profile, order);
	const char *title = order == BY_SELF ? "function, by self time" : "function, by total time";
	struct table table = { .rows = ranked, .name_width = (int)strlen(title) };

	if (!ranked)
		return -ENOMEM;
	choose_rows(&table, page, profile, listing, order);
	if (!table.count)
		return 0;
	page_print(page, STYLE_BOLD, "%6s %8s  %6s %8s  %-*s  %s", "self", "samples", "total",
		   "samples", table.name_width, title, "file");
	page_end_line(page);
	for (size_t i = 0; i < table.count; i++)
		print_row(page, &table, table.rows[i], stack_profile_time(profile).ns);
	if (table.unlisted) {
		page_print(page, STYLE_DIM, "%*sand %s more", FIGURES_WIDTH, "",
			   format_count(table.unlisted).text);
		if (table.in_trunk)
			page_print(page, STYLE_DIM, ", %zu of them outer callers", table.in_trunk);
		page_print(page, STYLE_DIM, "; %s",
			   listing->is_brief ? "see 'uprof report --stacks'"
					     : "see --top N or --json");
		page_end_line(page);
	}
	page_end_line(page);
	return 0;
}

static bool lists_any(const struct stack_profile *profile, const struct stack_listing *listing)
{
	vec_for_each(function, &profile->functions)
		if (stack_listing_has(listing, function))
			return true;
	return false;
}

int stacks_print_text(const struct page *page, const struct stack_profile *profile,
		      const struct stack_listing *listing)
{
	auto_free struct stack_notes *notes = malloc(sizeof(*notes));

	if (!notes || print_table(page, profile, listing, BY_SELF) ||
	    (!listing->is_brief && print_table(page, profile, listing, BY_TOTAL)))
		return -ENOMEM;
	if (profile->functions.count && !lists_any(profile, listing))
		page_paragraph(page, STYLE_PLAIN, "", "No sampled function matches -f.");
	stack_notes_of(profile, notes);
	for (const struct stack_note *note = notes->items; note < notes->items + notes->count;
	     note++)
		page_paragraph(page, note->is_warning ? STYLE_WARNING : STYLE_PLAIN,
			       note->is_warning ? "warning: " : "", "%s", note->words.text);
	return 0;
}
