// SPDX-License-Identifier: MIT
#include "report/figures.h"

#include "output/json_document.h"

const char *const figure_titles[FIGURE_COUNT] = {
	"total", "mean", "stdev", "min", "p50", "p90", "p99", "p99.9", "max",
};

json_t *distribution_figures_json(const struct distribution *distribution)
{
	static const char *const keys[FIGURE_COUNT] = {
		"total", "mean", "stdev", "min", "p50", "p90", "p99", "p999", "max",
	};
	struct json_member members[FIGURE_COUNT + 1];

	for (int figure = 0; figure < FIGURE_COUNT; figure++) {
		bool is_empty_sum = figure == FIGURE_TOTAL && !distribution->count;

		members[figure].key = keys[figure];
		members[figure].value =
			json_plain_figure(is_empty_sum ? 0 : figure_of(distribution, figure));
	}
	members[FIGURE_COUNT] = (struct json_member){ "count", json_exact(distribution->count) };
	return json_from_members(members);
}
