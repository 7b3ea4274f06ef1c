// SPDX-License-Identifier: MIT
/* Turns matches into functions: one for each body, with the queries of all that match it. */
#include <string.h>

#include "base/cleanup.h"
#include "plan/fitting.h"
#include "plan/label.h"
#include "plan/state.h"

struct function *plan_claimant(const struct plan *plan, const struct module *module,
			       uint64_t address, bool is_ifunc)
{
	size_t claim;

	if (!find_claim(module, address, is_ifunc, &claim) || claim >= plan->claims.count)
		return NULL;
	return plan->claims.items[claim];
}

static int add_function(struct plan *plan, const struct scope *scope, struct selection *selection)
{
	struct function_options options = { &plan->options, scope };
	struct function *function = calloc(1, sizeof(*function));

	if (!function || vec_push(&plan->claims, function)) {
		free(function);
		return -ENOMEM;
	}
	if (plan_enlist_file(plan, selection->match.module) ||
	    function_plan(function, selection, &options))
		return -ENOMEM;
	return vec_push(function->is_skipped ? &plan->skipped : &plan->functions, function);
}

static const struct query *query_of(const struct plan *plan, const struct match *match)
{
	return &plan->queries.items[match->pattern - plan->patterns.items];
}

static bool has_query(const query_list *queries, const struct query *wanted)
{
	vec_for_each(query, queries)
		if (*query == wanted)
			return true;
	return false;
}

/* Keeps the order of the requests, which is that of the columns. */
static int insert_query(query_list *queries, const struct query *query)
{
	size_t at = queries->count;

	if (vec_push(queries, query))
		return -ENOMEM;
	for (; at && queries->items[at - 1] > query; at--)
		queries->items[at] = queries->items[at - 1];
	queries->items[at] = query;
	return 0;
}

static int gather_queries(const struct plan *plan, const match_list *matches,
			  selection_list *selections)
{
	vec_for_each(match, matches) {
		query_list *queries;
		size_t claim;

		if (!find_claim(match->module, match->address, match_is_ifunc(match), &claim) ||
		    claim < plan->claims.count)
			continue;
		queries = &selections->items[claim - plan->claims.count].queries;
		if (!has_query(queries, query_of(plan, match)) &&
		    insert_query(queries, query_of(plan, match)))
			return -ENOMEM;
	}
	return 0;
}

static int credit_pattern(const struct plan *plan, const struct match *match)
{
	struct function *function =
		plan_claimant(plan, match->module, match->address, match_is_ifunc(match));
	struct pattern *pattern = match->pattern;

	if (!function || !has_query(&function->queries, query_of(plan, match)))
		return 0;
	pattern->has_function |= !function->is_skipped;
	if (function->is_skipped && !pattern->first_skipped)
		pattern->first_skipped = &function->skipped;
	if (pattern->tier != TIER_EXACT || !match->symbol || match->symbol == function->symbol ||
	    pattern->readings.items[0].is_address ||
	    !strcmp(match->symbol->name, function->planned.symbol))
		return 0;
	return function_warn(function, "%s is the same code, and its calls are counted here",
			     match->symbol->name);
}

int plan_add_functions(struct plan *plan, const struct scope *scope, const match_list *matches)
{
	auto_cleanup(selections_free) selection_list selections = { 0 };
	auto_cleanup(fitting_free) struct fitting fitting = { .selections = &selections,
							      .patterns = plan->patterns.items };
	size_t first = plan->functions.count;

	if (select_bodies(matches, scope, plan->claims.count, &selections) ||
	    assign_labels(&selections, scope, &plan->labels) ||
	    gather_queries(plan, matches, &selections))
		return -ENOMEM;
	vec_for_each(selection, &selections)
		if (fit_queries(&fitting, selection) || add_function(plan, scope, selection))
			return -ENOMEM;
	for (size_t i = first; i < plan->functions.count; i++)
		plan_link_tail_jumps(plan, scope, plan->functions.items[i]);
	vec_for_each(match, matches)
		if (credit_pattern(plan, match))
			return -ENOMEM;
	return 0;
}
