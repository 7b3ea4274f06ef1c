// SPDX-License-Identifier: MIT
#include <string.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "base/units.h"
#include "base/writing.h"
#include "cli/commands.h"
#include "export/csv.h"
#include "export/destination.h"
#include "export/html.h"
#include "export/trace.h"
#include "export/tree_exports.h"
#include "export/tree_notes.h"

#define FORMAT_NAMES "csv|html|trace|pprof|folded|callgrind"
#define BUFFER_BYTES (64 * 1024)

/* Each has one of the two writers. */
struct format {
	const char *name;
	int (*write)(FILE *to, const struct capture *capture, struct error *err);
	int (*write_tree)(FILE *to, const struct capture *capture, const struct call_tree *tree);
	bool lists_rows;
	bool lists_open_calls;
	bool by_thread;
	bool is_binary;
	bool lacks_comment;
};

static const struct format formats[] = {
	{ "csv", .write = csv_export, .lists_rows = true },
	{ "html", .write = html_export },
	{ "trace", .write = trace_export, .lists_rows = true, .lists_open_calls = true },
	{ "pprof", .write_tree = pprof_export, .by_thread = true, .is_binary = true },
	{ "folded", .write_tree = folded_export, .lacks_comment = true },
	{ "callgrind", .write_tree = callgrind_export },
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
static void say_what_is_missing(const struct capture *capture, bool with_open_calls)
{
	uint64_t listed = 0;
	uint64_t listed_open = 0;
	uint64_t all = 0;

	vec_for_each(function, &capture->functions) {
		listed += function->rows_retained;
		listed_open += with_open_calls ? function->open_calls.count : 0;
		all += function->calls_seen + function->calls_filtered +
		       function->facts.calls_lost + function->calls_open;
	}
	if (listed + listed_open < all)
		log_status(
			"exported the retained rows%s, which are %s of %s calls; 'uprof report' accounts for the rest",
			listed_open ? " and the open calls" : "",
			format_count(listed + listed_open).text, format_count(all).text);
}

static void say_what_tree_covers(const struct call_tree *tree)
{
	struct tree_notes notes;

	tree_notes_of(tree, &notes);
	for (size_t i = 0; i < notes.count; i++)
		log_status("%s", notes.items[i].text);
}

/*
 * Where calls move between threads, as goroutines do, keeping threads apart turns callers on the
 * same path into rivals, and their callees' time would count twice.
 */
static int build_tree(struct call_tree *tree, const struct capture *capture, bool by_thread,
		      struct error *err)
{
	int status;

	*tree = (struct call_tree){ .by_thread = by_thread };
	status = call_tree_add(tree, capture, err);
	if (status || !by_thread || !tree->coverage.calls_ambiguous)
		return status;
	call_tree_free(tree);
	*tree = (struct call_tree){ 0 };
	log_status("Some calls overlap or change threads, so the profile has no thread labels.");
	return call_tree_add(tree, capture, err);
}

/* Leaves in `tree` what a format of call paths was written from. */
static int write_format(FILE *to, const struct format *format, const struct capture *capture,
			struct call_tree *tree, struct error *err)
{
	int status;

	if (format->write)
		return format->write(to, capture, err);
	status = build_tree(tree, capture, format->by_thread, err);
	if (status)
		return status;
	status = format->write_tree(to, capture, tree);
	return status == -ENOMEM ? fail_no_memory(err) : status;
}

static int write_export(const struct capture *capture, const struct export_settings *settings,
			struct call_tree *tree, struct error *err)
{
	IGNORE_SIZE_SIGNAL_IN_SCOPE;
	char buffer[BUFFER_BYTES];
	auto_cleanup(destination_close) struct destination destination = { 0 };
	int status = destination_open(&destination, settings->output, capture, err);

	if (status)
		return status;
	if (settings->format->is_binary && isatty(fileno(destination.stream)))
		return fail(err, -EINVAL,
			    "%s is a binary format, which would garble the terminal; give -o FILE",
			    settings->format->name);
	setvbuf(destination.stream, buffer, _IOFBF, sizeof(buffer));
	status = write_format(destination.stream, settings->format, capture, tree, err);
	if (status && ferror(destination.stream))
		return destination_fail(&destination, status, err);
	return status ?: destination_commit(&destination, err);
}

static int run_export(int argc, char **argv)
{
	auto_cleanup(capture_close) struct capture capture = { 0 };
	auto_cleanup(call_tree_free) struct call_tree tree = { 0 };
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
	    write_export(&capture, &settings, &tree, &err))
		return report_failure(&err);
	if (settings.format->lacks_comment && capture.comment && *capture.comment)
		log_status("Comment: %s", capture.comment);
	if (settings.format->lists_rows)
		say_what_is_missing(&capture, settings.format->lists_open_calls);
	if (settings.format->write_tree)
		say_what_tree_covers(&tree);
	return EXIT_DONE;
}

const struct command export_command = {
	.name = "export",
	.summary = "Write a capture as a web page, or for other tools",
	.usage = "CAPTURE --format " FORMAT_NAMES " [-o FILE]",
	.examples = "  uprof export before --format csv -o calls.csv\n"
		    "  uprof export before --format html -o report.html\n"
		    "  uprof export before --format trace -o trace.json\n",
	.groups = groups,
	.run = run_export,
};
