// SPDX-License-Identifier: MIT
#include "base/cleanup.h"
#include "cli/commands.h"
#include "export/json_report.h"
#include "export/text_report.h"

struct report_settings {
	bool json;
};

static const struct option_spec output_options[] = {
	{ "json", 0, NULL, "print JSON, with every function", option_bool,
	  offsetof(struct report_settings, json) },
	{ 0 },
};

static const struct option_group groups[] = {
	{ "Output", output_options },
	{ 0 },
};

static void print_text(const struct profile *profile)
{
	struct page page = page_for(stdout);

	text_print_header(&page, profile->capture);
	page_end_line(&page);
	text_print_table(&page, profile, profile->count);
	text_print_notes(&page, profile);
	text_print_details(&page, profile);
}

static int report(const char *path, const struct report_settings *settings, struct error *err)
{
	auto_cleanup(capture_close) struct capture capture = { 0 };
	auto_cleanup(profile_free) struct profile profile = { 0 };
	int status = capture_open(path, CHECK_EVERYTHING, &capture, err);

	if (status)
		return status;
	if (profile_build(&capture, &profile))
		return fail_no_memory(err);
	if (settings->json)
		return json_print_report(stdout, &profile) ? fail_no_memory(err) : 0;
	print_text(&profile);
	return 0;
}

static int run_report(int argc, char **argv)
{
	struct report_settings settings = { 0 };
	struct operands operands;
	struct error err;
	int status;

	if (!options_parse(&report_command, argc, argv, &settings, &operands, &status))
		return status;
	if (operands.count != 1)
		return usage_error(&report_command,
				   "give one capture: its folder or its JSON file");
	return report(operands.words[0], &settings, &err) ? report_failure(&err) : EXIT_DONE;
}

const struct command report_command = {
	.name = "report",
	.summary = "Show the latencies in a capture",
	.usage = "CAPTURE [--json]",
	.examples = "  uprof report uprof-redis-server-20260301-120000\n"
		    "  uprof report before --json | jq '.functions[0].wallNs.p99'\n",
	.groups = groups,
	.run = run_report,
};
