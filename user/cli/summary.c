// SPDX-License-Identifier: MIT
#include "cli/summary.h"

#include "base/cleanup.h"
#include "base/log.h"
#include "cli/failure.h"
#include "cli/stack_view.h"
#include "report/functions.h"
#include "report/states.h"

#define MAX_ROWS 50

static int summary_print(const char *path, FILE *to, struct error *err)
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
		functions_print_table(&page, &profile, MAX_ROWS);
		functions_print_notes(&page, &profile);
	}
	return states_print_overall(&page, &capture, 1, &capture, NULL, err)
		       ?: stack_view_print_brief(&page, &capture, 1, &capture, err);
}

int capture_and_summarise(const struct record_options *options, FILE *summary,
			  struct session **session)
{
	int status = EXIT_DONE;
	struct error err;

	if (record_start(options, session, &err))
		return report_failure(&err);
	/* What was recorded before a failure is still worth having. */
	if (record_until_stopped(*session, &err))
		status = report_failure(&err);
	if (record_finish(*session, &err))
		return report_failure(&err);
	if (summary_print(record_output_path(*session), summary, &err))
		status = report_failure(&err);
	fflush(summary);
	log_status("wrote %s", record_output_path(*session));
	if (record_check_patterns(*session, &err))
		status = report_failure(&err);
	return status;
}
