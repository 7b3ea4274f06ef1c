// SPDX-License-Identifier: MIT
#include <jansson.h>

#include "base/cleanup.h"
#include "cli/commands.h"
#include "cli/function_choice.h"
#include "cli/operands.h"
#include "cli/options.h"
#include "cli/stack_view.h"
#include "report/context.h"
#include "report/edges.h"
#include "report/functions.h"
#include "report/iterations.h"
#include "report/rankings.h"
#include "report/states.h"
#include "report/tree.h"

struct chosen_iteration {
	bool is_given;
	uint64_t number;
};

#define MAX_ROWS 1000000

struct report_settings {
	bool json;
	struct name_patterns functions;
	bool tree;
	bool states;
	bool edges;
	bool iterations;
	int64_t deadline_ns;
	struct chosen_iteration iteration;
	uint64_t slowest;
	const char *by;
	struct stack_view stacks;
};

struct view {
	const char *option;
	bool (*is_asked)(const struct report_settings *settings);
	/* Prints text or JSON to standard output. */
	int (*print)(const struct capture_set *set, const struct report_settings *settings,
		     struct error *err);
	bool needs_calls;
};

static int option_row_count(void *field, const char *value, struct error *err)
{
	return parse_count(value, 1, MAX_ROWS, field, err);
}

static const struct option_spec ranking_options[] = {
	{ "slowest", 0, "N", "the N slowest calls, with their arguments and where the time went",
	  option_row_count, offsetof(struct report_settings, slowest) },
	{ "edges", 0, NULL, "the branches taken, and those that set slow calls apart", option_bool,
	  offsetof(struct report_settings, edges) },
	{ "by", 0, "COLUMN|thread|process|iteration|returnValue",
	  "group the calls by a column of -a or --counter, or by one of these", option_string,
	  offsetof(struct report_settings, by) },
	{ 0 },
};

static const struct option_spec output_options[] = {
	{ "function", 'f', "PATTERN", "only these functions: a name or a glob; may be repeated",
	  option_string_list, offsetof(struct report_settings, functions.patterns) },
	{ "json", 0, NULL, "print JSON, with nothing left out", option_bool,
	  offsetof(struct report_settings, json) },
	{ 0 },
};

static int option_iteration(void *field, const char *value, struct error *err)
{
	struct chosen_iteration *iteration = field;

	iteration->is_given = true;
	return parse_count(value, 0, INT64_MAX, &iteration->number, err);
}

static const struct option_spec structure_options[] = {
	{ "tree", 0, NULL, "total and self time by call path", option_bool,
	  offsetof(struct report_settings, tree) },
	{ "iterations", 0, NULL, "the turns of a --step or --cycle: durations, jitter and phases",
	  option_bool, offsetof(struct report_settings, iterations) },
	{ "deadline", 0, "TIME", "with --iterations, count the turns that took longer",
	  option_duration_ns, offsetof(struct report_settings, deadline_ns) },
	{ "iteration", 0, "N", "one turn's calls in order, with their arguments", option_iteration,
	  offsetof(struct report_settings, iteration) },
	{ 0 },
};

static const struct option_spec stack_options[] = {
	{ "stacks", 0, NULL, "the sampled functions, by self and by total time", option_bool,
	  offsetof(struct report_settings, stacks.is_asked) },
	STACK_QUERY_OPTIONS(offsetof(struct report_settings, stacks.query)),
	{ "top", 0, "N", "how many sampled functions or edges to list (default 20)",
	  option_row_count, offsetof(struct report_settings, stacks.top) },
	{ 0 },
};

static const struct option_spec state_options[] = {
	{ "states", 0, NULL, "the time spent in each --state, overall and by key", option_bool,
	  offsetof(struct report_settings, states) },
	{ 0 },
};

static const struct option_group groups[] = {
	{ "Views of calls", ranking_options },
	{ "Views of paths and iterations", structure_options },
	{ "Views of stack samples", stack_options },
	{ "Views of states", state_options },
	{ "Output", output_options },
	{ "General", general_options },
	{ 0 },
};

static int print_functions_json(const struct capture_set *set, const struct profile *profile,
				struct error *err)
{
	json_auto_t *stacks = NULL;
	int status = stack_view_facts(set, &stacks, err);

	return !status && functions_print_json(stdout, set, profile, stacks) ? fail_no_memory(err)
									     : status;
}

static int print_functions(const struct capture_set *set, const struct report_settings *settings,
			   struct error *err)
{
	auto_cleanup(profile_free) struct profile profile = { 0 };
	struct page page = page_for(stdout);
	int status;

	if (profile_build(&set->merged, &profile))
		return fail_no_memory(err);
	status = profile_find_costs(&profile, set->captures, set->count, err);
	if (status)
		return status;
	if (settings->json)
		return print_functions_json(set, &profile, err);
	context_print_headers(&page, set);
	page_end_line(&page);
	if (set->merged.functions.count) {
		functions_print_table(&page, &profile, profile.count);
		functions_print_notes(&page, &profile);
		functions_print_details(&page, &profile);
	}
	return states_print_overall(&page, set->captures, set->count, &set->merged,
				    &settings->functions, err)
		       ?: stack_view_print_brief(&page, set->captures, set->count, &set->merged,
						 err);
}

static bool asks_tree(const struct report_settings *settings)
{
	return settings->tree;
}

static int print_tree(const struct capture_set *set, const struct report_settings *settings,
		      struct error *err)
{
	return tree_print(stdout, set, settings->json, err);
}

static bool asks_iterations(const struct report_settings *settings)
{
	return settings->iterations;
}

static int print_iterations(const struct capture_set *set, const struct report_settings *settings,
			    struct error *err)
{
	auto_cleanup(loops_free) struct loops loops = { 0 };
	struct page page = page_for(stdout);
	int status = loops_build(&loops, set, settings->deadline_ns, err);

	if (status)
		return status;
	status = settings->json ? iterations_print_json(stdout, &loops)
				: iterations_print_text(&page, &loops);
	return status ? fail_no_memory(err) : 0;
}

static bool asks_iteration(const struct report_settings *settings)
{
	return settings->iteration.is_given;
}

static int print_iteration(const struct capture_set *set, const struct report_settings *settings,
			   struct error *err)
{
	auto_cleanup(loops_free) struct loops loops = { 0 };

	return loops_find_turns(&loops, set, err)
		       ?: turn_print(stdout, &loops, (int64_t)settings->iteration.number,
				     settings->json, err);
}

static bool asks_slowest(const struct report_settings *settings)
{
	return settings->slowest;
}

static int print_slowest(const struct capture_set *set, const struct report_settings *settings,
			 struct error *err)
{
	auto_cleanup(slowest_free) struct slowest slowest = { 0 };
	struct page page = page_for(stdout);
	int status = slowest_find(&slowest, set, settings->slowest, err);

	if (status)
		return status;
	status = settings->json ? slowest_print_json(stdout, &slowest)
				: slowest_print_text(&page, &slowest);
	return status ? fail_no_memory(err) : 0;
}

static bool asks_groups(const struct report_settings *settings)
{
	return settings->by;
}

static int print_groups(const struct capture_set *set, const struct report_settings *settings,
			struct error *err)
{
	auto_cleanup(grouping_free) struct grouping grouping = { 0 };
	struct page page = page_for(stdout);
	int status = grouping_build(&grouping, set, settings->by, err);

	if (status)
		return status;
	status = settings->json ? groups_print_json(stdout, &grouping)
				: groups_print_text(&page, &grouping);
	return status ? fail_no_memory(err) : 0;
}

static bool asks_stacks(const struct report_settings *settings)
{
	struct stack_view stacks = settings->stacks;

	/* Alone, --top asks for this view. */
	stacks.top = settings->edges ? 0 : stacks.top;
	return stack_view_is_asked(&stacks);
}

static bool has_only_top(const struct stack_view *stacks)
{
	return !stacks->is_asked && !stack_query_is_given(&stacks->query);
}

static int print_stacks(const struct capture_set *set, const struct report_settings *settings,
			struct error *err)
{
	if (has_only_top(&settings->stacks) && !any_capture_has_stacks(set->captures, set->count))
		return fail(
			err, -ENOENT,
			"--top alone lists sampled functions, and there are no stack samples; record with --sample, or use --slowest N for calls");
	return stack_view_print(set, &settings->stacks, &settings->functions, settings->json, err);
}

static bool asks_states(const struct report_settings *settings)
{
	return settings->states;
}

static int print_states(const struct capture_set *set, const struct report_settings *settings,
			struct error *err)
{
	return states_print(stdout, set, &settings->functions, settings->json, err);
}

static bool asks_edges(const struct report_settings *settings)
{
	return settings->edges;
}

static int print_edges(const struct capture_set *set, const struct report_settings *settings,
		       struct error *err)
{
	auto_cleanup(edge_set_close) struct edge_set edges = { 0 };
	auto_cleanup(edge_contrasts_free) contrast_list contrasts = { 0 };
	const struct edge_report report = { set, &edges, &contrasts };
	struct page page = page_for(stdout);
	int status = edge_set_open(&edges, set->captures, set->count, err)
			     ?: edge_contrasts_find(set, &edges, &contrasts, err);

	if (status)
		return status;
	if (!edges.with_edges)
		return fail(err, -ENOENT, "there are no branch edges; record with --branches");
	status = settings->json ? edges_print_json(stdout, &report)
				: edges_print_text(&page, &report, settings->stacks.top);
	return status ? fail_no_memory(err) : 0;
}

/* The first is shown unless another is asked for. */
static const struct view views[] = {
	{ NULL, NULL, .print = print_functions },
	{ "--tree", asks_tree, print_tree, .needs_calls = true },
	{ "--iterations", asks_iterations, print_iterations, .needs_calls = true },
	{ "--iteration", asks_iteration, print_iteration, .needs_calls = true },
	{ "--slowest", asks_slowest, print_slowest, .needs_calls = true },
	{ "--by", asks_groups, print_groups, .needs_calls = true },
	{ "--edges", asks_edges, .print = print_edges },
	{ "--states", asks_states, .print = print_states },
	{ "--stacks", asks_stacks, .print = print_stacks },
};

static int open_for_view(struct capture_set *set, const struct operands *operands,
			 const struct view *view, const struct report_settings *settings,
			 struct error *err)
{
	int status;

	if (view->print == print_stacks)
		return stack_query_open(set, operands->words, operands->count,
					&settings->stacks.query, err);
	/* There -f picks sources, which need not be timed functions. */
	if (view->print == print_states)
		return capture_set_open(set, operands->words, operands->count, err)
			       ?: capture_set_merge(set, NULL, err);
	status = capture_set_open(set, operands->words, operands->count, err)
			 ?: function_choice_merge(set, &settings->functions, "-f", err);
	if (!status && view->needs_calls && captures_have_only_stacks(set->captures, set->count))
		return fail(
			err, -ENOENT,
			"%s shows timed calls, and there are only stack samples; use --stacks, or record with -f FUNCTION",
			view->option);
	return status;
}

/* Several options ask for the stacks. */
static const char *option_given(const struct view *view, const struct report_settings *settings)
{
	if (view->print != print_stacks || settings->stacks.is_asked)
		return view->option;
	return settings->stacks.query.within ? "--within" : "--inlined";
}

static int report(const struct operands *operands, const struct report_settings *settings)
{
	auto_cleanup(capture_set_close) struct capture_set set = { 0 };
	const struct view *view = views;
	struct error err;

	if (!operands->count)
		return usage_error(&report_command, "give a capture: its folder or its JSON file");
	if (settings->deadline_ns && !settings->iterations)
		return usage_error(&report_command, "--deadline judges turns; add --iterations");
	if (stack_query_problem(&settings->stacks.query))
		return usage_error(&report_command, "%s",
				   stack_query_problem(&settings->stacks.query));
	for (const struct view *other = views + 1; other < views + ARRAY_SIZE(views); other++) {
		if (!other->is_asked(settings))
			continue;
		if (view != views && other->print == print_stacks &&
		    has_only_top(&settings->stacks))
			return usage_error(&report_command,
					   "--top is for --stacks and --edges, not for %s",
					   view->option);
		if (view != views)
			return usage_error(&report_command,
					   "%s and %s are different views; ask for one",
					   view->option, option_given(other, settings));
		view = other;
	}
	if (open_for_view(&set, operands, view, settings, &err))
		return report_unopened(&report_command, operands, &err);
	return view->print(&set, settings, &err) ? report_failure(&err) : EXIT_DONE;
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

static const struct example examples[] = {
	{ "Show each function's latency", "uprof report uprof-redis-server-20260301-120000" },
	{ "Show the slowest calls, and where their time went", "uprof report spike --slowest 5" },
	{ "Profile only the slow calls of a function",
	  "uprof report spike --within handle --slower-than 5ms" },
	{ "Merge two captures, and group by an argument",
	  "uprof report host-a host-b --by command" },
	{ "Take one figure for a script",
	  "uprof report before --json | jq '.functions[0].wallNs.p99'" },
	{ 0 },
};

const struct command report_command = {
	.name = "report",
	.summary = "Show the latencies in one capture, or several merged",
	.usage = "CAPTURE... [VIEW] [-f PATTERN] [--json]",
	.groups = groups,
	.examples = examples,
	.operands = OPERANDS_CAPTURES,
	.run = run_report,
};
