// SPDX-License-Identifier: MIT
#include "report/cost.h"

#include "output/json_document.h"
#include "report/marks.h"

/* Less than this share more is within the calibration's own error. */
#define NOTABLE_EXCESS 1.01

bool cost_may_be_more(const struct included_cost *cost)
{
	return cost->most_ns > NOTABLE_EXCESS * cost->known_ns;
}

struct quantity format_included_cost(const struct included_cost *cost)
{
	struct quantity cell = { "-" };

	if (cost->most_ns > 0)
		snprintf(cell.text, sizeof(cell.text), "%.30s%s",
			 format_duration(cost->known_ns).text,
			 cost_may_be_more(cost) ? MARK_MORE_COST : "");
	return cell;
}

void cost_marks_add(struct cost_marks *marks, const struct included_cost *cost)
{
	marks->has_cost |= cost->most_ns > 0;
	marks->has_more |= cost_may_be_more(cost);
	marks->has_doubt |= cost->is_rank_in_doubt;
}

void cost_marks_print(const struct page *page, const struct cost_marks *marks)
{
	if (marks->has_cost)
		page_paragraph(
			page, STYLE_PLAIN, "",
			"'probes' estimates the probe cost within the time beside it, with that of probed callees.");
	if (marks->has_more)
		page_paragraph(
			page, STYLE_PLAIN, MARK_MORE_COST " ",
			"It may be more: probed calls that have no row may have been inside.");
	if (marks->has_doubt)
		page_paragraph(
			page, STYLE_WARNING, MARK_RANK_IN_DOUBT " ",
			"Probe cost could be why this ranks above a later one. To settle it, record again without its most frequent callees, or probe its caller instead.");
}

json_t *included_cost_json(const struct included_cost *cost)
{
	const struct json_member members[] = {
		{ "knownNs", json_figure_if(cost->most_ns > 0, cost->known_ns) },
		{ "mostNs", json_figure_if(cost->most_ns > 0, cost->most_ns) },
	};

	return json_from_members(members);
}
