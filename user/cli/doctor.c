// SPDX-License-Identifier: MIT
#include <jansson.h>
#include <sys/utsname.h>

#include "base/cleanup.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "output/page.h"
#include "record/checkup.h"

static const struct option_spec output_options[] = {
	{ "json", 0, NULL, "print JSON", option_bool, 0 },
	{ 0 },
};

static const struct option_group groups[] = {
	{ "Output", output_options },
	{ "General", general_options },
	{ 0 },
};

static const char *verdict_of(const struct check *check)
{
	if (check->state == FEATURE_PRESENT)
		return "ok";
	if (check->state == FEATURE_UNTRIED)
		return "untried";
	return check->is_required ? "MISSING" : "missing";
}

static void print_capabilities(const char *title, const char *const *names)
{
	printf("%s", title);
	for (const char *const *name = names; *name; name++)
		printf(" %s%s", *name, name[1] ? "," : "\n");
}

static void print_text(const struct checkup *checkup, const char *release)
{
	struct page page = page_for_rows(stdout);

	printf("uprof " UPROF_VERSION " on Linux %s\n\n", release);
	for (size_t i = 0; i < checkup->count; i++) {
		const struct check *check = &checkup->checks[i];
		char lead[64];

		snprintf(lead, sizeof(lead), "  %-8s %-23s ", verdict_of(check), check->name);
		page_paragraph(&page, STYLE_PLAIN, lead, "%s", check->detail);
		snprintf(lead, sizeof(lead), "  %-8s %-23s -> ", "", "");
		if (check->state == FEATURE_MISSING)
			page_paragraph(&page, STYLE_WARNING, lead, "%s", check->remedy);
	}
	putchar('\n');
	print_capabilities("Without root, tracing your own processes needs:",
			   checkup->capabilities);
	print_capabilities("Tracing another user's also needs:", checkup->other_user_capabilities);
	if (checkup->is_ready)
		printf("Ready to trace, with %s links.\n", checkup->link_kind);
	else
		page_paragraph(&page, STYLE_WARNING, "Not ready: ", "%s.",
			       checkup->obstacle.message);
}

static const char *remedy_of(const struct check *check)
{
	if (check->state == FEATURE_UNTRIED)
		return "mend what is missing above it, then run doctor again";
	return check->state == FEATURE_MISSING ? check->remedy : NULL;
}

static json_t *names_json(const char *const *names)
{
	json_t *array = json_array();

	for (; *names; names++)
		json_array_append_new(array, json_string(*names));
	return array;
}

static int print_json(const struct checkup *checkup, const char *release)
{
	json_t *checks = json_array();
	json_auto_t *root = NULL;

	for (size_t i = 0; i < checkup->count; i++) {
		const struct check *check = &checkup->checks[i];

		json_array_append_new(checks,
				      json_pack("{s:s, s:b, s:b, s:b, s:s, s:s?}", "name",
						check->name, "ok", check->state == FEATURE_PRESENT,
						"tried", check->state != FEATURE_UNTRIED,
						"required", check->is_required, "detail",
						check->detail, "remedy", remedy_of(check)));
	}
	root = json_pack("{s:b, s:s?, s:s, s:s?, s:o, s:o, s:o}", "ready", checkup->is_ready,
			 "obstacle", checkup->is_ready ? NULL : checkup->obstacle.message, "kernel",
			 release, "linkKind", checkup->is_ready ? checkup->link_kind : NULL,
			 "checks", checks, "capabilities", names_json(checkup->capabilities),
			 "otherUserCapabilities", names_json(checkup->other_user_capabilities));
	if (!root)
		return -ENOMEM;
	json_dumpf(root, stdout, JSON_INDENT(2));
	putchar('\n');
	return 0;
}

static int doctor(int argc, char **argv)
{
	struct utsname system = { 0 };
	struct operands operands;
	struct checkup checkup;
	bool as_json = false;
	struct error err;
	int status;

	if (!options_parse(&doctor_command, argc, argv, &as_json, &operands, &status))
		return status;
	if (operands.count)
		return usage_error(&doctor_command, "unexpected '%s'", operands.words[0]);
	if (checkup_run(&checkup, &err))
		return report_failure(&err);
	uname(&system);
	if (!as_json)
		print_text(&checkup, system.release);
	else if (print_json(&checkup, system.release))
		return report_no_memory();
	return checkup.is_ready ? EXIT_DONE : EXIT_FAILED;
}

static const struct example examples[] = {
	{ "Check the kernel", "sudo uprof doctor" },
	{ "See which capabilities you lack without root", "uprof doctor" },
	{ "Ask from a script", "sudo uprof doctor --json | jq .ready" },
	{ 0 },
};

const struct command doctor_command = {
	.name = "doctor",
	.summary = "Show what this kernel and these privileges allow",
	.usage = "[--json]",
	.groups = groups,
	.examples = examples,
	.run = doctor,
};
