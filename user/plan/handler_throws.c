// SPDX-License-Identifier: MIT
/*
 * Any C++ code reaches a throw in the end, by way of the allocator or a container's checks. So a
 * handler counts as throwing if it reaches any other throw, or if it has no other way out.
 */
#include "plan/handler_throws.h"

#include <inttypes.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "base/text.h"
#include "plan/module.h"

#define MAX_NODES 4096
/* Any Rust code reaches a panic by way of its checks. Deliberate ones are near. */
#define NEAR_RUST_NODES 8

/* A runtime that is linked in has these among the program's own functions. */
static bool unwinds_only_on_failure(const struct node *node)
{
	static const char *const starts[] = { "_Znw", "_Zna", "__cxa_", "_ZSt9terminatev",
					      "__pthread_unwind" };

	if (!node->name || strstr(node->name, "throw_with_nested"))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		if (text_starts_with(node->name, starts[i]))
			return true;
	return text_starts_with(node->name, "_Z") &&
	       (strstr(node->name, "__throw_") || strstr(node->name, "_M_setstate"));
}

static bool is_followed(const struct node *node)
{
	return node_is_ordinary(node) && !node_is_known_harmless(node) &&
	       !unwinds_only_on_failure(node);
}

static bool calls(const struct node *node, const char *name)
{
	vec_for_each(edge, &node->edges)
		if (text_same(edge->callee->name, name))
			return true;
	return false;
}

/* Containers catch, tidy up and rethrow, which starts no exception. */
static bool starts_unwinding(const struct node *node)
{
	vec_for_each(edge, &node->edges)
		if (edge->callee->role == ROLE_UNWINDS &&
		    !(text_same(edge->callee->name, "__cxa_rethrow") &&
		      calls(node, "__cxa_begin_catch")))
			return true;
	return false;
}

/* Linked in and stripped, it still reads its return address and jumps out of sight. */
static bool looks_like_unwinder(const struct node *node)
{
	const struct module *module = node->module;

	return !node->name && node->frame.touches_return_address && node->unseen &&
	       module->traits.has_cleanups && !imports_find(module->imports, "_Unwind_Resume") &&
	       !symbols_named(module->symbols, "__cxa_throw", NULL);
}

static int blame(const struct node *node, const char *fault)
{
	log_debug("%s: a signal handler runs the code at %#" PRIx64 ", which %s",
		  module_name(node->module), node->address, fault);
	return 1;
}

static int reach_throw(const node_list *handlers, const struct scope *scope)
{
	auto_cleanup(tour_end) struct tour tour = { 0 };
	struct node *node;

	vec_for_each(handler, handlers)
		if (tour_add(&tour, *handler))
			return -ENOMEM;
	while ((node = tour_next(&tour))) {
		if (node->module->traits.reports_overflows &&
		    tour.next > handlers->count + NEAR_RUST_NODES)
			continue;
		if (node_expand(node, scope))
			return -ENOMEM;
		if (starts_unwinding(node) || looks_like_unwinder(node))
			return blame(node, "unwinds");
		if (tour.next > MAX_NODES)
			return blame(node, "is as far as the search goes");
		vec_for_each(edge, &node->edges)
			if (is_followed(edge->callee) && tour_add(&tour, edge->callee))
				return -ENOMEM;
	}
	return 0;
}

/* A failed check is not the way by which a function means to leave. */
static bool leaves_without_unwinding(const struct node *node)
{
	if (!node->name || strstr(node->name, "_fail"))
		return false;
	return node->role == ROLE_ABORTS || node->role == ROLE_MAY_END_PROCESS ||
	       strstr(node->name, "longjmp") || text_same(node->name, "_ZSt9terminatev");
}

/* Returns 1 if the handler neither returns nor is seen to end the process or to jump out. */
static int lacks_way_out(struct node *handler, const struct scope *scope)
{
	auto_cleanup(tour_end) struct tour tour = { 0 };
	struct node *node;

	if (node_expand(handler, scope) || tour_add(&tour, handler))
		return -ENOMEM;
	if (handler->has_exit || (!handler->edges.count && !handler->unseen))
		return 0;
	while ((node = tour_next(&tour))) {
		if (node_expand(node, scope))
			return -ENOMEM;
		if (node->has_exit)
			continue;
		vec_for_each(edge, &node->edges) {
			if (edge->in_landing_pad)
				continue;
			if (leaves_without_unwinding(edge->callee))
				return 0;
			if (is_followed(edge->callee) && tour_add(&tour, edge->callee))
				return -ENOMEM;
		}
	}
	return blame(handler, "has no known way out");
}

int handlers_may_unwind(const node_list *handlers, const struct scope *scope)
{
	int status = reach_throw(handlers, scope);

	for (size_t i = 0; i < handlers->count && !status; i++)
		status = lacks_way_out(handlers->items[i], scope);
	return status;
}
