// SPDX-License-Identifier: MIT
#include <string.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/writing.h"
#include "cli/commands.h"
#include "cli/export_notes.h"
#include "cli/operands.h"
#include "cli/options.h"
#include "cli/stack_view.h"
#include "export/formats.h"
#include "output/destination.h"

#define BUFFER_BYTES (64 * 1024)

enum profile_choice {
	PROFILE_EITHER,
	PROFILE_STACKS,
	PROFILE_CALLS,
};

struct export_settings {
	const struct format *format;
	const char *output;
	enum profile_choice profile;
	struct stack_query query;
};

static int option_profile(void *field, const char *value, struct error *err)
{
	if (strcmp(value, "stacks") != 0 && strcmp(value, "calls") != 0)
		return fail(err, -EINVAL, "'%s' is not a profile; use stacks or calls", value);
	*(enum profile_choice *)field = strcmp(value, "calls") ? PROFILE_STACKS : PROFILE_CALLS;
	return 0;
}

static int option_format(void *field, const char *value, struct error *err)
{
	const struct format **format = field;

	*format = format_named(value);
	if (*format)
		return 0;
	return fail(err, -EINVAL, "'%s' is not a format of this uprof; use " FORMAT_NAMES, value);
}

static const struct option_spec output_options[] = {
	{ "format", 0, FORMAT_NAMES, "what to write", option_format,
	  offsetof(struct export_settings, format) },
	{ "output", 'o', "FILE", "write here instead of to standard output", option_string,
	  offsetof(struct export_settings, output) },
	{ 0 },
};

static const struct option_spec profile_options[] = {
	{ "profile", 0, "stacks|calls", "stack samples (the default, if any) or timed calls",
	  option_profile, offsetof(struct export_settings, profile) },
	STACK_QUERY_OPTIONS(offsetof(struct export_settings, query)),
	{ 0 },
};

static const struct option_group groups[] = {
	{ "Output", output_options },
	{ "What pprof, folded and callgrind hold", profile_options },
	{ "General", general_options },
	{ 0 },
};

static int write_export(struct material *material, const struct export_settings *settings,
			struct error *err)
{
	IGNORE_SIZE_SIGNAL_IN_SCOPE;
	char buffer[BUFFER_BYTES];
	auto_cleanup(destination_close) struct destination destination = { 0 };
	int status = destination_open(&destination, settings->output, material->capture, err);

	if (status)
		return status;
	if (settings->format->is_binary && isatty(fileno(destination.stream)))
		return fail(err, -EINVAL,
			    "%s is a binary format, which would garble the terminal; give -o FILE",
			    settings->format->name);
	setvbuf(destination.stream, buffer, _IOFBF, sizeof(buffer));
	status = format_write(destination.stream, settings->format, material, err);
	if (status && ferror(destination.stream))
		return destination_fail(&destination, status, err);
	return status ?: destination_commit(&destination, err);
}

static bool asks_stacks(const struct export_settings *settings)
{
	return settings->profile == PROFILE_STACKS || stack_query_is_given(&settings->query);
}

static int choose_profile(struct material *material, const struct export_settings *settings,
			  struct error *err)
{
	const struct capture *capture = material->capture;

	if (settings->profile == PROFILE_CALLS && captures_have_only_stacks(capture, 1))
		return fail(
			err, -ENOENT,
			"this capture has stack samples and no timed calls; leave out --profile calls, or record with -f");
	material->has_stacks = asks_stacks(settings) ||
			       (!settings->format->write && settings->profile == PROFILE_EITHER &&
				capture_has_stacks(capture));
	return material->has_stacks
		       ? stack_profile_build(&material->stacks, capture, 1, &settings->query, err)
		       : 0;
}

static const char *usage_problem(const struct export_settings *settings)
{
	if (asks_stacks(settings) && settings->format->write)
		return "this format holds no stack samples; use pprof, folded, callgrind or html";
	if (asks_stacks(settings) && settings->profile == PROFILE_CALLS)
		return "--within and --inlined apply to stack samples; leave out --profile calls";
	return stack_query_problem(&settings->query);
}

static int run_export(int argc, char **argv)
{
	auto_cleanup(capture_set_close) struct capture_set set = { 0 };
	auto_cleanup(material_free) struct material material = { 0 };
	struct export_settings settings = { 0 };
	struct operands operands;
	struct error err;
	int status;

	if (!options_parse(&export_command, argc, argv, &settings, &operands, &status))
		return status;
	if (operands.count == 2 && format_named(operands.words[1]) && !settings.format)
		return usage_error(&export_command, "write --format %s", operands.words[1]);
	if (operands.count != 1)
		return usage_error(&export_command,
				   "give one capture: its folder or its JSON file");
	if (!settings.format)
		return usage_error(&export_command,
				   "say what to write with --format " FORMAT_NAMES);
	if (usage_problem(&settings))
		return usage_error(&export_command, "%s", usage_problem(&settings));
	if (stack_query_open(&set, operands.words, 1, &settings.query, &err))
		return report_unopened(&export_command, &operands, &err);
	material.capture = set.captures;
	if (choose_profile(&material, &settings, &err) || write_export(&material, &settings, &err))
		return report_failure(&err);
	export_say_what_was_written(settings.format, &material);
	return EXIT_DONE;
}

static const struct example examples[] = {
	{ "Write a row for each call", "uprof export spike --format csv -o calls.csv" },
	{ "Write a page for a browser", "uprof export spike --format html -o report.html" },
	{ "Write a timeline for Perfetto", "uprof export spike --format trace -o trace.json" },
	{ "Write the profile of a function's slow calls",
	  "uprof export spike --format pprof -o slow.pb.gz \\\n"
	  "      --within handle --slower-than 5ms" },
	{ 0 },
};

const struct command export_command = {
	.name = "export",
	.summary = "Write a capture as a web page, or for other tools",
	.usage = "CAPTURE --format FORMAT [-o FILE] [options]",
	.groups = groups,
	.examples = examples,
	.operands = OPERANDS_CAPTURES,
	.run = run_export,
};
