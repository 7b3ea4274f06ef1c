// SPDX-License-Identifier: MIT
#include "cli/diff_stat.h"

#include "base/cleanup.h"
#include "base/log.h"
#include "cli/failure.h"
#include "output/page.h"

bool diff_has_stat_results(const text_list paths[SIDE_COUNT])
{
	for (int side = 0; side < SIDE_COUNT; side++)
		vec_for_each(path, &paths[side])
			if (is_saved_result(*path))
				return true;
	return false;
}

static int status_of(const struct difference *difference, double fail_over_percent)
{
	size_t regressions = 0, failures = 0;

	vec_for_each(command, &difference->commands) {
		const struct compared_measure *deciding = deciding_measure(command);

		failures += command->has_failed;
		regressions += deciding && deciding->verdict == VERDICT_SLOWER &&
			       deciding->change.percent > fail_over_percent;
	}
	fflush(stdout);
	if (failures)
		log_status("%s failed on one side", phrase_count(failures, "command").text);
	if (!regressions)
		return failures ? EXIT_FAILED : EXIT_DONE;
	log_status("%s regressed", phrase_count(regressions, "command").text);
	return EXIT_REGRESSION;
}

int diff_stat_results(const text_list paths[SIDE_COUNT], double fail_over_percent, bool json,
		      struct error *err)
{
	auto_cleanup(difference_free) struct difference difference = { 0 };
	int status = 0;

	for (enum diff_side side = 0; side < SIDE_COUNT; side++)
		vec_for_each(path, &paths[side])
			status = status ?: difference_add(&difference, side, *path, err);
	status = status ?: difference_compare(&difference, err);
	if (status)
		return status;
	if (!json)
		difference_print_text(stdout, &difference);
	else if (difference_print_json(stdout, &difference))
		return fail_no_memory(err);
	return status_of(&difference, fail_over_percent);
}
