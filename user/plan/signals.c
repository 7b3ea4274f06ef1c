// SPDX-License-Identifier: MIT
#include "plan/signals.h"

#include "base/cleanup.h"
#include "plan/body.h"
#include "plan/callers.h"
#include "plan/handler_throws.h"
#include "plan/module.h"

#define MAX_NODES 1024
/* A handler that is meant to become a coroutine saves its context within this many functions. */
#define NEAR_NODES 8

static const char *const installers[] = { "sigaction", "signal", "__sysv_signal", "bsd_signal",
					  "sigset" };

/* Returns how many functions the one at `address` takes the address of, or -ENOMEM. */
static int add_handlers_of(struct module *module, uint64_t address, node_list *handlers)
{
	auto_cleanup(body_free) struct body body = { 0 };
	int status = body_decode(&module->code, address, &body), count = 0;

	if (status == -ENOMEM)
		return status;
	vec_for_each(step, &body.instructions) {
		uint64_t taken = code_taken_address(&module->code, &step->decoded);
		struct address_range extent;
		struct node *handler;

		if (!taken || !code_extent(&module->code, taken, &extent) || extent.start != taken)
			continue;
		handler = node_at(module, taken);
		if (!handler || vec_push(handlers, handler))
			return -ENOMEM;
		count++;
	}
	return count;
}

/* A caller that names no handler may be a wrapper, which is given one by its own callers. */
static int add_handlers(struct module *module, node_list *handlers)
{
	auto_vec address_list callees = { 0 };
	int status = find_gateways(module, installers, ARRAY_SIZE(installers), &callees);

	for (int level = 0; level < 2 && callees.count && !status; level++) {
		auto_vec address_list callers = { 0 };

		status = find_callers(&module->code, &callees, &callers);
		callees.count = 0;
		for (size_t i = 0; i < callers.count && status >= 0; i++) {
			status = add_handlers_of(module, callers.items[i], handlers);
			if (!status)
				status = vec_push(&callees, callers.items[i]);
		}
		status = status < 0 ? status : 0;
	}
	return status;
}

static int follow_handler(struct node *node, struct tour *tour, bool is_near,
			  struct handler_findings *findings)
{
	bool is_ordinary = node_is_ordinary(node);

	findings->out_of_sight |= is_ordinary && node->unseen && !node->role;
	findings->switches_stack |= node->role == ROLE_SWITCHES_STACK;
	findings->switches_stack |=
		is_ordinary && node->frame.leaves_elsewhere && node->module->traits.switches_stacks;
	vec_for_each(edge, &node->edges) {
		findings->saves_context |=
			is_ordinary && is_near && edge->callee->role == ROLE_RETURNS_TWICE;
		if (tour_add(tour, edge->callee))
			return -ENOMEM;
	}
	return 0;
}

int examine_signal_handlers(struct module *module, const struct scope *scope, bool on_signal_stack)
{
	struct handler_findings *findings = &module->handlers;
	auto_cleanup(tour_end) struct tour tour = { 0 };
	auto_vec node_list handlers = { 0 };
	size_t near_count;
	struct node *node;
	int status;

	if (findings->examined && (findings->marked || !on_signal_stack))
		return 0;
	*findings = (struct handler_findings){ .examined = true, .marked = on_signal_stack };
	status = add_handlers(module, &handlers) ?: handlers_may_unwind(&handlers, scope);
	if (status < 0)
		return status;
	findings->unwinds = status;
	vec_for_each(handler, &handlers)
		if (tour_add(&tour, *handler))
			return -ENOMEM;
	findings->found_none = !tour.queue.count;
	near_count = tour.queue.count + NEAR_NODES;
	while (tour.next < MAX_NODES && (node = tour_next(&tour))) {
		node->on_signal_stack |= on_signal_stack;
		/* In a service, only what is traced there matters, and only on a signal stack. */
		if (!on_signal_stack && !node_is_ordinary(node)) {
			findings->switches_stack |= node->role == ROLE_SWITCHES_STACK;
			continue;
		}
		if (node_expand(node, scope) ||
		    follow_handler(node, &tour, tour.next <= near_count, findings))
			return -ENOMEM;
	}
	findings->out_of_sight |= tour.next < tour.queue.count;
	return 0;
}
