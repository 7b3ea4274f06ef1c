// SPDX-License-Identifier: MIT
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/diff_stat.h"
#include "cli/options.h"
#include "cli/stack_view.h"
#include "report/diff.h"
#include "report/edges.h"

#define MAX_NAMES 5

typedef VEC(struct capture) capture_list;

struct diff_settings {
	text_list paths[SIDE_COUNT];
	double fail_over_percent;
	bool json;
};

static int option_fail_over(void *field, const char *value, struct error *err)
{
	return parse_percent(value, field, err);
}

static const struct option_spec input_options[] = {
	{ "base", 0, "CAPTURE...", "runs from before the change; 3 or more show the noise",
	  option_string_list, offsetof(struct diff_settings, paths[SIDE_BASE]) },
	{ "new", 0, "CAPTURE...", "runs from after it", option_string_list,
	  offsetof(struct diff_settings, paths[SIDE_NEW]) },
	{ 0 },
};

static const struct option_spec output_options[] = {
	{ "fail-over", 0, "PERCENT", "exit with 3 only if a function is slower by more (default 0)",
	  option_fail_over, offsetof(struct diff_settings, fail_over_percent) },
	{ "json", 0, NULL, "print JSON", option_bool, offsetof(struct diff_settings, json) },
	{ 0 },
};

static const struct option_group groups[] = {
	{ "Input", input_options },
	{ "Output", output_options },
	{ "General", general_options },
	{ 0 },
};

static char *list_option_in(const char *word)
{
	if (!strcmp(word, "--base") || text_starts_with(word, "--base="))
		return "--base";
	return !strcmp(word, "--new") || text_starts_with(word, "--new=") ? "--new" : NULL;
}

/* Makes `--base a b` into `--base a --base b`. `words` has room for twice `argc`. */
static int repeat_list_options(int argc, char **argv, char **words)
{
	char *list = NULL;
	int count = 0;

	for (int i = 0; i < argc; i++) {
		if (argv[i][0] == '-')
			list = list_option_in(argv[i]);
		else if (list && strcmp(argv[i - 1], list) != 0)
			words[count++] = list;
		words[count++] = argv[i];
	}
	return count;
}

static bool is_same_capture(const struct capture *a, const struct capture *b)
{
	struct stat first, second;

	return !fstatat(a->folder, a->manifest_name, &first, 0) &&
	       !fstatat(b->folder, b->manifest_name, &second, 0) && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

static int open_side(const text_list *paths, capture_list *captures, struct error *err)
{
	if (vec_reserve(captures, paths->count))
		return fail_no_memory(err);
	for (size_t i = 0; i < paths->count; i++) {
		struct capture *capture = &captures->items[captures->count++];
		int status;

		*capture = (struct capture){ 0 };
		status = capture_open(paths->items[i], CHECK_EVERYTHING, capture, err);
		if (status)
			return status;
		for (size_t earlier = 0; earlier < i; earlier++)
			if (is_same_capture(&captures->items[earlier], capture))
				return fail(
					err, -EINVAL,
					"%s is given twice on one side, which would hide the noise between runs; give it once",
					paths->items[i]);
	}
	return 0;
}

/* Not refused, as comparing a capture with itself is a way to try the command. */
static void warn_of_shared(const capture_list *base, const capture_list *new,
			   const text_list *new_paths)
{
	struct name_list shared = { .most = MAX_NAMES };

	for (size_t i = 0; i < new->count; i++)
		vec_for_each(capture, base)
			if (is_same_capture(capture, &new->items[i]))
				name_list_add(&shared, new_paths->items[i]);
	fflush(stdout);
	if (shared.count)
		log_warning(
			"both --base and --new have %s, which makes the sides look more alike than they are; give each capture to one side",
			name_list_text(&shared).text);
}

static void close_side(capture_list *captures)
{
	vec_for_each(capture, captures)
		capture_close(capture);
	vec_free(captures);
}

static int status_of(const struct comparison *comparison, double fail_over_percent)
{
	size_t regressions = 0;

	vec_for_each(function, &comparison->functions)
		regressions += function->verdict == VERDICT_SLOWER &&
			       deciding_change(function)->percent > fail_over_percent;
	if (!regressions)
		return EXIT_DONE;
	fflush(stdout);
	if (fail_over_percent)
		log_status("%s became slower by over %g%%",
			   phrase_count(regressions, "function").text, fail_over_percent);
	else
		log_status("%s became slower", phrase_count(regressions, "function").text);
	return EXIT_REGRESSION;
}

static int print_comparison(const struct side_captures sides[SIDE_COUNT],
			    const struct diff_settings *settings, struct error *err)
{
	auto_cleanup(comparison_free) struct comparison comparison = { 0 };
	auto_cleanup(edge_change_free) struct edge_change edges = { 0 };
	struct page page = page_for(stdout);
	int status = edge_change_find(sides, &edges, err);

	if (status)
		return status;
	if (comparison_build(sides, &comparison))
		return fail_no_memory(err);
	/* Success would let a check pass that had checked nothing. */
	for (size_t i = 0; i < SIDE_COUNT; i++)
		if (captures_have_only_stacks(sides[i].items, sides[i].count))
			return fail(
				err, -ENOENT,
				"diff compares timed calls, and %s has only stack samples; record with -f FUNCTION, or export both sides as pprof for 'go tool pprof -diff_base'",
				i == SIDE_BASE ? "--base" : "--new");
	if (!comparison.functions.count)
		return fail(
			err, -ENOENT,
			"the two sides have no called function in common; 'uprof report' shows what each capture has");
	if (!settings->json) {
		diff_print_text(stdout, &comparison);
		edges_print_change(&page, &edges);
	} else if (diff_print_json(stdout, &comparison, &edges)) {
		return fail_no_memory(err);
	}
	return status_of(&comparison, settings->fail_over_percent);
}

/* Returns an exit status, or a negative errno. */
static int compare(const struct diff_settings *settings, struct error *err)
{
	auto_cleanup(close_side) capture_list base = { 0 };
	auto_cleanup(close_side) capture_list new = { 0 };
	int status = open_side(&settings->paths[SIDE_BASE], &base, err)
			     ?: open_side(&settings->paths[SIDE_NEW], &new, err);
	const struct side_captures sides[SIDE_COUNT] = {
		[SIDE_BASE] = { base.items, base.count },
		[SIDE_NEW] = { new.items, new.count },
	};

	if (!status)
		status = print_comparison(sides, settings, err);
	if (status >= 0)
		warn_of_shared(&base, &new, &settings->paths[SIDE_NEW]);
	return status;
}

static void free_settings(struct diff_settings *settings)
{
	vec_free(&settings->paths[SIDE_BASE]);
	vec_free(&settings->paths[SIDE_NEW]);
}

static int run_diff(int argc, char **argv)
{
	auto_cleanup(free_settings) struct diff_settings settings = { 0 };
	auto_free char **words = calloc(2 * argc, sizeof(char *));
	struct operands operands;
	struct error err;
	int status;

	if (!words)
		return report_no_memory();
	if (!options_parse(&diff_command, repeat_list_options(argc, argv, words), words, &settings,
			   &operands, &status))
		return status;
	if (operands.count)
		return usage_error(&diff_command, "put '%s' after --base or --new",
				   operands.words[0]);
	if (!settings.paths[SIDE_BASE].count || !settings.paths[SIDE_NEW].count)
		return usage_error(&diff_command, "give captures to both --base and --new");
	if (diff_has_stat_results(settings.paths))
		status = diff_stat_results(settings.paths, settings.fail_over_percent,
					   settings.json, &err);
	else
		status = compare(&settings, &err);
	return status < 0 ? report_failure(&err) : status;
}

static const struct example examples[] = {
	{ "Compare several runs of each build", "uprof diff --base before-* --new after-*" },
	{ "Fail a CI job if a function is over 5% slower",
	  "uprof diff --base main-* --new branch-* --fail-over 5" },
	{ "Compare two results of uprof stat",
	  "uprof diff --base stat-before.json --new stat-after.json" },
	{ 0 },
};

const struct command diff_command = {
	.name = "diff",
	.summary = "Tell which functions became slower or faster",
	.usage = "--base CAPTURE... --new CAPTURE... [--fail-over PERCENT] [--json]",
	.groups = groups,
	.examples = examples,
	.run = run_diff,
};
