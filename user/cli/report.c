// SPDX-License-Identifier: MIT
#include "base/cleanup.h"
#include "cli/commands.h"
#include "export/json_report.h"
#include "export/text_report.h"

struct report_settings {
	bool json;
	struct name_patterns functions;
};

struct view {
	const char *option;
	bool (*is_asked)(const struct report_settings *settings);
	/* Prints text or JSON to standard output. */
	int (*print)(const struct capture_set *set, const struct report_settings *settings,
		     struct error *err);
};

static int option_pattern(void *field, const char *value, struct error *err)
{
	struct name_patterns *names = field;

	return vec_push(&names->patterns, value) ? fail_no_memory(err) : 0;
}

static const struct option_spec output_options[] = {
	{ "function", 'f', "PATTERN", "only these functions: a name or a glob; may be repeated",
	  option_pattern, offsetof(struct report_settings, functions) },
	{ "json", 0, NULL, "print JSON, with nothing left out", option_bool,
	  offsetof(struct report_settings, json) },
	{ 0 },
};

static const struct option_group groups[] = {
	{ "Output", output_options },
	{ 0 },
};

static int print_functions(const struct capture_set *set, const struct report_settings *settings,
			   struct error *err)
{
	auto_cleanup(profile_free) struct profile profile = { 0 };
	struct page page = page_for(stdout);

	if (profile_build(&set->merged, &profile))
		return fail_no_memory(err);
	if (settings->json)
		return json_print_report(stdout, set, &profile) ? fail_no_memory(err) : 0;
	text_print_headers(&page, set);
	page_end_line(&page);
	text_print_table(&page, &profile, profile.count);
	text_print_notes(&page, &profile);
	text_print_details(&page, &profile);
	return 0;
}

/* The first is shown unless another is asked for. */
static const struct view views[] = {
	{ NULL, NULL, print_functions },
};

static int report(const struct operands *operands, const struct report_settings *settings)
{
	auto_cleanup(capture_set_close) struct capture_set set = { 0 };
	const struct view *view = views;
	struct error err;

	if (!operands->count)
		return usage_error(&report_command, "give a capture: its folder or its JSON file");
	for (const struct view *other = views + 1; other < views + ARRAY_SIZE(views); other++) {
		if (!other->is_asked(settings))
			continue;
		if (view != views)
			return usage_error(&report_command,
					   "%s and %s are different views; ask for one",
					   view->option, other->option);
		view = other;
	}
	if (capture_set_open(&set, operands->words, operands->count, &settings->functions, &err) ||
	    view->print(&set, settings, &err))
		return report_failure(&err);
	return EXIT_DONE;
}

static int run_report(int argc, char **argv)
{
	struct report_settings settings = { 0 };
	struct operands operands;
	int status;

	if (options_parse(&report_command, argc, argv, &settings, &operands, &status))
		status = report(&operands, &settings);
	vec_free(&settings.functions.patterns);
	return status;
}

const struct command report_command = {
	.name = "report",
	.summary = "Show the latencies in one capture, or several merged",
	.usage = "CAPTURE... [VIEW] [-f PATTERN] [--json]",
	.examples = "  uprof report uprof-redis-server-20260301-120000\n"
		    "  uprof report before --json | jq '.functions[0].wallNs.p99'\n",
	.groups = groups,
	.run = run_report,
};
