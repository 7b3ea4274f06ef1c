// SPDX-License-Identifier: MIT
#include "plan/survey.h"

#include "base/cleanup.h"
#include "plan/callers.h"

/*
 * In a large program everything reaches everything, mostly by paths that are never taken. So the
 * search goes down through all direct callees and this many more...
 */
#define NEAR_FUNCTIONS 16
/* ...and up from the functions that take backtraces, through this many levels of callers. */
#define BACKTRACE_LEVELS 6
#define DEEPEST_ENDING 3

static const char *const backtrace_functions[] = { "backtrace", "_Unwind_Backtrace",
						   "unw_backtrace" };

/* Returns 1 if no call of it comes back, as with a crash report; else 0 or -ENOMEM. */
/* NOLINTNEXTLINE(misc-no-recursion): no deeper than DEEPEST_ENDING */
static int ends_process(struct node *node, const struct scope *scope, int depth)
{
	if (node_expand(node, scope))
		return -ENOMEM;
	if (node->leaves_without_call || depth > DEEPEST_ENDING)
		return 0;
	vec_for_each(edge, &node->edges) {
		int ends = 1;

		if (edge->last)
			ends = is_foreign_service(node, edge->callee)
				       ? 0
				       : ends_process(edge->callee, scope, depth + 1);
		if (ends <= 0)
			return ends;
	}
	return 1;
}

static const struct node *walker_behind(const struct node *callee)
{
	return callee->role == ROLE_WALKS_STACK ? callee : callee->walker;
}

/* Returns 1 if the function is newly marked, else 0 or -ENOMEM. */
static int mark_if_on_way(struct node *node, const struct scope *scope)
{
	int ends = node ? ends_process(node, scope, 0) : -ENOMEM;

	if (ends || node->walker)
		return ends < 0 ? ends : 0;
	vec_for_each(edge, &node->edges)
		if (!edge->doomed && !node->walker)
			node->walker = walker_behind(edge->callee);
	return node->walker != NULL;
}

static int mark_ways_to_backtraces(struct module *module, const struct scope *scope)
{
	auto_vec address_list marked = { 0 };
	int status;

	if (!module || !module->traits.takes_backtraces || module->graph.has_walkers_marked)
		return 0;
	module->graph.has_walkers_marked = true;
	status = find_gateways(module, backtrace_functions, ARRAY_SIZE(backtrace_functions),
			       &marked);
	for (int level = 0; level < BACKTRACE_LEVELS && status >= 0; level++) {
		auto_vec address_list callers = { 0 };

		status = find_callers(&module->code, &marked, &callers);
		marked.count = 0;
		for (size_t i = 0; i < callers.count && status >= 0; i++) {
			status = mark_if_on_way(node_at(module, callers.items[i]), scope);
			if (status > 0)
				status = vec_push(&marked, callers.items[i]);
		}
	}
	return status;
}

/* One search down from `start`. */
struct descent {
	const struct node *start;
	const struct scope *scope;
	struct tour tour;
	size_t direct_count; /* `start` and its own callees */
	bool in_short_cycle;
	bool in_cycle;
	const struct node *walker;
};

static void descent_end(struct descent *descent)
{
	tour_end(&descent->tour);
}

static int follow_calls(struct descent *descent, const struct node *node)
{
	vec_for_each(edge, &node->edges) {
		struct node *callee = edge->callee;

		if (mark_ways_to_backtraces(callee->module, descent->scope))
			return -ENOMEM;
		if (!descent->walker && (!edge->doomed || (node == descent->start && callee->role)))
			descent->walker = walker_behind(callee);
		if (edge->doomed || is_foreign_service(node, callee))
			continue;
		descent->in_cycle |= callee == descent->start;
		descent->in_short_cycle |=
			descent->in_cycle && descent->tour.next <= descent->direct_count;
		if (tour_add(&descent->tour, callee))
			return -ENOMEM;
	}
	return 0;
}

int survey_callees(struct node *start, const struct scope *scope, struct survey *found)
{
	auto_cleanup(descent_end) struct descent descent = { .start = start,
							     .scope = scope,
							     .direct_count = 1 };
	struct node *node;
	size_t limit;

	if (tour_add(&descent.tour, start) || follow_calls(&descent, tour_next(&descent.tour)))
		return -ENOMEM;
	descent.direct_count = descent.tour.queue.count;
	limit = descent.direct_count + NEAR_FUNCTIONS;
	while (!descent.walker && descent.tour.next < limit && (node = tour_next(&descent.tour))) {
		int ends = ends_process(node, scope, 0);

		if (ends < 0 || (!ends && follow_calls(&descent, node)))
			return -ENOMEM;
		if (!ends && node->frame.reads_frame_chain)
			descent.walker = node;
	}
	found->walker = descent.walker;
	/* A long cycle among many callees is usually an error path, and is never taken twice. */
	found->recurses =
		descent.in_short_cycle || (descent.in_cycle && descent.tour.queue.count <= limit);
	return 0;
}
