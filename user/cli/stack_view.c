// SPDX-License-Identifier: MIT
#include "cli/stack_view.h"

#include "base/cleanup.h"
#include "base/log.h"
#include "cli/function_choice.h"
#include "report/context.h"
#include "report/stacks.h"

#define DEFAULT_ROWS 20
#define BRIEF_ROWS 10

const char *stack_query_problem(const struct stack_query *query)
{
	if (query->slower_than_ns && !query->within)
		return "--slower-than chooses among the calls of a function; add --within FUNCTION";
	return NULL;
}

bool captures_have_only_stacks(const struct capture *captures, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (captures[i].functions.count)
			return false;
	return any_capture_has_stacks(captures, count);
}

int stack_query_open(struct capture_set *set, char *const *paths, size_t count,
		     const struct stack_query *query, struct error *err)
{
	const char *pattern = query->within;
	const struct name_patterns selection = { { &pattern, pattern != NULL, 1 } };
	int status = capture_set_open(set, paths, count, err)
			     ?: function_choice_merge(set, &selection, "--within", err);

	if (!status && pattern && set->merged.functions.count > 1)
		log_warning("--within '%s' pools the calls of %s; give one label to see it alone",
			    phrase_name(pattern, NAME_WIDTH).text,
			    function_choice_labels(set).text);
	return status;
}

int stack_view_print(const struct capture_set *set, const struct stack_view *view,
		     const struct name_patterns *only, bool json, struct error *err)
{
	const struct stack_listing listing = { view->top ?: DEFAULT_ROWS, .only = only };
	auto_cleanup(stack_profile_free) struct stack_profile profile = { 0 };
	int status = stack_profile_build(&profile, set->captures, set->count, &view->query, err);
	struct page page = page_for(stdout);

	if (status)
		return status;
	if (json)
		return stacks_print_json(stdout, set, &profile, &listing) ? fail_no_memory(err) : 0;
	context_print_headers(&page, set);
	page_end_line(&page);
	return stacks_print_text(&page, &profile, &listing) ? fail_no_memory(err) : 0;
}

int stack_view_print_brief(const struct page *page, const struct capture *captures, size_t count,
			   const struct capture *merged, struct error *err)
{
	bool is_alone = captures_have_only_stacks(captures, count);
	const struct stack_listing listing = { is_alone ? DEFAULT_ROWS : BRIEF_ROWS,
					       .is_brief = true };
	auto_cleanup(stack_profile_free) struct stack_profile profile = { 0 };
	int status;

	if (!any_capture_has_stacks(captures, count))
		return 0;
	status = stack_profile_build(&profile, captures, count, &(struct stack_query){ 0 }, err);
	if (status)
		return status;
	if (!is_alone)
		page_end_line(page);
	if (stacks_print_text(page, &profile, &listing) ||
	    (is_alone && context_print_coverage(page, merged, BASIS_STATISTICS)))
		return fail_no_memory(err);
	return 0;
}

int stack_view_facts(const struct capture_set *set, struct json_t **facts, struct error *err)
{
	auto_cleanup(stack_profile_free) struct stack_profile profile = { 0 };
	int status;

	if (!any_capture_has_stacks(set->captures, set->count))
		return 0;
	status = stack_profile_build(&profile, set->captures, set->count,
				     &(struct stack_query){ 0 }, err);
	if (status)
		return status;
	*facts = stack_facts_json(&profile);
	return *facts ? 0 : fail_no_memory(err);
}
