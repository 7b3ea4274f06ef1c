// SPDX-License-Identifier: MIT
#include "cli/summary.h"

#include "base/cleanup.h"
#include "cli/stack_view.h"
#include "report/functions.h"
#include "report/states.h"

#define MOST_ROWS 50

int summary_print(const char *path, FILE *to, struct error *err)
{
	auto_cleanup(capture_close) struct capture capture = { 0 };
	auto_cleanup(profile_free) struct profile profile = { 0 };
	struct page page = page_for(to);
	int status = capture_open(path, CHECK_MANIFEST, &capture, err);

	if (status)
		return status;
	if (profile_build(&capture, &profile))
		return fail_no_memory(err);
	status = profile_find_costs(&profile, &capture, 1, err);
	if (status)
		return status;
	if (profile.count) {
		functions_print_table(&page, &profile, MOST_ROWS);
		functions_print_notes(&page, &profile);
	}
	return states_print_overall(&page, &capture, 1, &capture, err)
		       ?: stack_view_print_brief(&page, &capture, 1, &capture, err);
}
