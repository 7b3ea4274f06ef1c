// SPDX-License-Identifier: MIT
#include <string.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "base/units.h"
#include "base/writing.h"
#include "cli/commands.h"
#include "export/csv.h"
#include "export/destination.h"
#include "export/html.h"

#define FORMAT_NAMES "csv|html"
#define BUFFER_BYTES (64 * 1024)

struct format {
	const char *name;
	int (*write)(FILE *to, const struct capture *capture, struct error *err);
};

static const struct format formats[] = {
	{ "csv", csv_export },
	{ "html", html_export },
};

struct export_settings {
	const struct format *format;
	const char *output;
};

static int option_format(void *field, const char *value, struct error *err)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if (!strcmp(value, formats[i].name)) {
			*(const struct format **)field = &formats[i];
			return 0;
		}
	}
	return fail(err, -EINVAL, "'%s' is not a format of this uprof; use " FORMAT_NAMES, value);
}

static const struct option_spec output_options[] = {
	{ "format", 0, "FORMAT", "what to write: " FORMAT_NAMES, option_format,
	  offsetof(struct export_settings, format) },
	{ "output", 'o', "FILE", "write here instead of to standard output", option_string,
	  offsetof(struct export_settings, output) },
	{ 0 },
};

static const struct option_group groups[] = {
	{ "Output", output_options },
	{ 0 },
};

/* Rows alone would pass for all the calls. */
static void say_what_is_missing(const struct capture *capture)
{
	uint64_t retained = 0;
	uint64_t missing = 0;

	for (size_t i = 0; i < capture->functions.count; i++) {
		const struct captured_function *function = &capture->functions.items[i];

		retained += function->rows_retained;
		missing += function->calls_seen - function->rows_retained +
			   function->calls_filtered + function->facts.calls_lost +
			   function->calls_open;
	}
	if (missing)
		log_status(
			"exported the retained rows, which are %s of %s calls; 'uprof report' accounts for the rest",
			format_count(retained).text, format_count(retained + missing).text);
}

static int write_export(const struct capture *capture, const struct export_settings *settings,
			struct error *err)
{
	IGNORE_SIZE_SIGNAL_IN_SCOPE;
	char buffer[BUFFER_BYTES];
	auto_cleanup(destination_close) struct destination destination = { 0 };
	int status = destination_open(&destination, settings->output, capture, err);

	if (status)
		return status;
	setvbuf(destination.stream, buffer, _IOFBF, sizeof(buffer));
	status = settings->format->write(destination.stream, capture, err);
	if (status && ferror(destination.stream))
		return destination_fail(&destination, status, err);
	return status ?: destination_commit(&destination, err);
}

static int run_export(int argc, char **argv)
{
	auto_cleanup(capture_close) struct capture capture = { 0 };
	struct export_settings settings = { 0 };
	struct operands operands;
	struct error err;
	int status;

	if (!options_parse(&export_command, argc, argv, &settings, &operands, &status))
		return status;
	if (operands.count != 1)
		return usage_error(&export_command,
				   "give one capture: its folder or its JSON file");
	if (!settings.format)
		return usage_error(&export_command,
				   "say what to write with --format " FORMAT_NAMES);
	if (capture_open(operands.words[0], CHECK_EVERYTHING, &capture, &err) ||
	    write_export(&capture, &settings, &err))
		return report_failure(&err);
	say_what_is_missing(&capture);
	return EXIT_DONE;
}

const struct command export_command = {
	.name = "export",
	.summary = "Write a capture's rows for other tools",
	.usage = "CAPTURE --format " FORMAT_NAMES " [-o FILE]",
	.examples = "  uprof export before --format csv -o calls.csv\n",
	.groups = groups,
	.run = run_export,
};
