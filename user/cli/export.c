// SPDX-License-Identifier: MIT
#include <string.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "base/units.h"
#include "base/writing.h"
#include "capture/arming.h"
#include "capture/states.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "cli/stack_view.h"
#include "export/callgrind.h"
#include "export/csv.h"
#include "export/folded.h"
#include "export/html.h"
#include "export/pprof.h"
#include "export/trace.h"
#include "output/destination.h"
#include "report/edges_spelling.h"
#include "report/stacks_notes.h"
#include "report/tree_notes.h"

#define FORMAT_NAMES "csv|html|trace|pprof|folded|callgrind|states-csv"
#define BUFFER_BYTES (64 * 1024)

/* Each has `write`, or `write_stacks` alone, which takes NULL too, or both that and `write_tree`.
 */
struct format {
	const char *name;
	int (*write)(FILE *to, const struct capture *capture, struct error *err);
	int (*write_tree)(FILE *to, const struct capture *capture, const struct call_tree *tree,
			  struct error *err);
	int (*write_stacks)(FILE *to, const struct capture *capture,
			    const struct stack_profile *stacks, struct error *err);
	bool holds_everything;
	bool lists_rows;
	bool lists_open_calls;
	bool lists_stays;
	bool by_thread;
	bool is_binary;
	bool lacks_comment;
};

static const struct format formats[] = {
	{ "csv", .write = csv_export, .lists_rows = true },
	{ "html", .write_stacks = html_export, .holds_everything = true },
	{ "trace", .write = trace_export, .lists_rows = true, .lists_open_calls = true,
	  .lists_stays = true },
	{ "states-csv", .write = csv_export_states, .lists_stays = true },
	{ "pprof", .write_tree = pprof_export, pprof_export_stacks, .by_thread = true,
	  .is_binary = true },
	{ "folded", .write_tree = folded_export, folded_export_stacks, .lacks_comment = true },
	{ "callgrind", .write_tree = callgrind_export, callgrind_export_stacks },
};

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

/* What a format was written from. */
struct material {
	const struct capture *capture;
	struct call_tree tree;
	struct stack_profile stacks;
	bool has_stacks;
};

static void material_free(struct material *material)
{
	call_tree_free(&material->tree);
	stack_profile_free(&material->stacks);
}

static int option_profile(void *field, const char *value, struct error *err)
{
	if (strcmp(value, "stacks") != 0 && strcmp(value, "calls") != 0)
		return fail(err, -EINVAL, "'%s' is not a profile; use stacks or calls", value);
	*(enum profile_choice *)field = strcmp(value, "calls") ? PROFILE_STACKS : PROFILE_CALLS;
	return 0;
}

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

static void say_which_stays_are_missing(const struct capture *capture)
{
	auto_cleanup(states_close) struct captured_states states = { 0 };
	struct error ignored;
	uint64_t dropped = 0;

	if (states_open(capture, &states, &ignored))
		return;
	vec_for_each(source, &states.sources)
		dropped += source->counts[STATE_ROWS_DROPPED];
	if (dropped)
		log_status("exported the newest %s of %s stays in states; --rows keeps more",
			   format_count(states.stay_count).text,
			   format_count(states.stay_count + dropped).text);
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

static int write_format(FILE *to, const struct format *format, struct material *material,
			struct error *err)
{
	const struct stack_profile *stacks = material->has_stacks ? &material->stacks : NULL;
	const struct capture *capture = material->capture;
	struct call_tree *tree = &material->tree;

	if (format->write)
		return format->write(to, capture, err);
	if (stacks || !format->write_tree)
		return format->write_stacks(to, capture, stacks, err);
	return build_tree(tree, capture, format->by_thread, err)
		       ?: format->write_tree(to, capture, tree, err);
}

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
	status = write_format(destination.stream, settings->format, material, err);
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

static void say_what_was_written(const struct format *format, const struct material *material)
{
	const struct capture *capture = material->capture;
	struct stack_notes notes;

	if (format->lacks_comment && capture->comment && *capture->comment)
		log_status("Comment: %s", capture->comment);
	if (capture->has_branches)
		log_warning(DISTURBED_NOTE);
	if (!material->tree.coverage.paused && capture_paused_count(capture))
		log_status(
			"A budget paused %s, and calls made in a pause have no rows; 'uprof report' has estimates.",
			phrase_count(capture_paused_count(capture), "function").text);
	if (format->lists_rows)
		say_what_is_missing(capture, format->lists_open_calls);
	if (format->lists_stays)
		say_which_stays_are_missing(capture);
	else if (!format->holds_everything && capture_has_section(capture, STATES_SECTION))
		log_status("%s holds no states; states-csv, trace and html do", format->name);
	if (format->write && capture_has_stacks(capture))
		log_status("%s holds no stack samples; pprof, folded, callgrind and html do",
			   format->name);
	if (!format->write_tree)
		return;
	if (!material->has_stacks) {
		if (capture_has_stacks(capture))
			log_status(
				"Wrote the timed calls; --profile stacks writes the stack samples.");
		say_what_tree_covers(&material->tree);
		return;
	}
	if (capture->functions.count && !material->stacks.query.within)
		log_status("Wrote the stack samples; --profile calls writes the timed calls.");
	stack_notes_of(&material->stacks, &notes);
	for (size_t i = 0; i < notes.count; i++)
		(notes.items[i].is_warning ? log_warning : log_status)("%s",
								       notes.items[i].words.text);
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
	if (operands.count != 1)
		return usage_error(&export_command,
				   "give one capture: its folder or its JSON file");
	if (!settings.format)
		return usage_error(&export_command,
				   "say what to write with --format " FORMAT_NAMES);
	if (usage_problem(&settings))
		return usage_error(&export_command, "%s", usage_problem(&settings));
	if (stack_query_open(&set, operands.words, 1, &settings.query, &err))
		return report_failure(&err);
	material.capture = set.captures;
	if (choose_profile(&material, &settings, &err) || write_export(&material, &settings, &err))
		return report_failure(&err);
	say_what_was_written(settings.format, &material);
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
