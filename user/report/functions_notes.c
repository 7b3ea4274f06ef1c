// SPDX-License-Identifier: MIT
#include "report/functions.h"

#include <string.h>
#include <sys/param.h>

#include "capture/budget.h"
#include "report/context.h"
#include "report/cost.h"
#include "report/gaps.h"
#include "report/marks.h"

#define MAX_NAMES 5
#define MAX_GROUPS 10

static struct phrase cost_range(int64_t least_ns, int64_t most_ns)
{
	struct quantity least = format_duration((double)least_ns);
	struct quantity most = format_duration((double)most_ns);
	struct phrase range = { "" };

	phrase_add(&range, "%s", least.text);
	if (strcmp(least.text, most.text) != 0)
		phrase_add(&range, " to %s", most.text);
	return range;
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
		total += function_probe_ns(function);
		/* A span has no probes but those of its two functions. */
		if (!probed_calls(function) || !cost || function->kind == KIND_SPAN)
			continue;
		least = MIN(least, cost);
		most = MAX(most, cost);
	}
	if (most)
		page_paragraph(
			page, STYLE_PLAIN, "",
			"Probe cost is about %s a call, or %s in all; times are as measured.",
			cost_range(least, most).text, format_duration(total).text);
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

/* Functions that share a note, such as all those of one library, share a paragraph. */
static void print_function_notes(const struct page *page,
				 const struct captured_function *const *functions, size_t count,
				 bool idle)
{
	const char *notes[MAX_GROUPS];
	struct name_list groups[MAX_GROUPS];
	struct name_list unexplained = { .most = MAX_NAMES };
	struct name_list further = { .most = MAX_NAMES };
	size_t group_count = 0;

	for (size_t i = 0; i < count; i++) {
		const char *note = functions[i]->facts.note;
		size_t group = 0;

		while (note && group < group_count && strcmp(notes[group], note) != 0)
			group++;
		if (note && group == group_count && group < MAX_GROUPS) {
			groups[group] = (struct name_list){ .most = MAX_NAMES };
			notes[group_count++] = note;
		}
		name_list_add(!note		   ? &unexplained
			      : group < MAX_GROUPS ? &groups[group]
						   : &further,
			      functions[i]->label);
	}
	for (size_t group = 0; group < group_count; group++)
		page_note(page, "%s%s: %s", idle ? "no calls to " : "",
			  name_list_text(&groups[group]).text, notes[group]);
	if (further.count)
		page_note(page, "%s%s: see the notes in 'uprof report --json'.",
			  idle ? "no calls to " : "", name_list_text(&further).text);
	if (idle && unexplained.count)
		page_note(page, "no calls to %s.", name_list_text(&unexplained).text);
}

void functions_print_notes(const struct page *page, const struct profile *profile)
{
	if (!profile->entered)
		page_paragraph(page, STYLE_PLAIN, "", "No calls were seen, with %s probed.",
			       phrase_count(profile->count, "function").text);
	context_print_basis(page, profile->capture, BASIS_STATISTICS);
	print_cost(page, profile);
	gaps_print(page, profile);
	print_function_notes(page, profile->functions, profile->entered, false);
	print_function_notes(page, profile->functions + profile->entered,
			     profile->count - profile->entered, true);
}
