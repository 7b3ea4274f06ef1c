// SPDX-License-Identifier: MIT
#include "plan/safety.h"

#include <inttypes.h>
#include <stdarg.h>

#include "base/cleanup.h"
#include "plan/survey.h"
#include "symbols/demangle.h"

/* The kernel keeps 64 returns pending for a thread. */
#define DEEPEST_PROOF 48

#define ON_SIGNAL_STACK "it may run on a signal stack, where a uretprobe drops the pending ones"
#define REPLACEABLE "may be replaced by another file"

struct name {
	char text[96];
};

static struct name name_of(const struct node *node)
{
	auto_free char *readable = node->name ? demangle(node->name, DEMANGLE_NAME) : NULL;
	struct name name;

	if (node->name)
		snprintf(name.text, sizeof(name.text), "%s", readable ?: node->name);
	else
		snprintf(name.text, sizeof(name.text), "%#" PRIx64, node->address);
	return name;
}

/* Returns 1, which the checks below return to say that the matter is settled. */
PRINTF_LIKE(3, 4)
static int conclude(struct verdict *verdict, enum safety safety, const char *format, ...)
{
	va_list arguments;

	verdict->safety = safety;
	va_start(arguments, format);
	vsnprintf(verdict->reason, sizeof(verdict->reason), format, arguments);
	va_end(arguments);
	return 1;
}

/* What the function does to the return address that it is entered with, or NULL. */
static const char *misuse_of_return_address(const struct node *node)
{
	if (node->role == ROLE_RETURNS_TWICE)
		return "returns twice";
	if (node->role == ROLE_SWITCHES_STACK || node->frame.leaves_elsewhere)
		return "switches stacks";
	if (node->role == ROLE_WALKS_STACK || node->frame.reads_frame_chain)
		return "walks the stack";
	if (node->role == ROLE_READS_CALLER || node->frame.touches_return_address)
		return "reads its return address";
	return node->role == ROLE_UNWINDS ? "unwinds the stack" : NULL;
}

static const char *own_obstacle(const struct node *node)
{
	if (misuse_of_return_address(node))
		return misuse_of_return_address(node);
	if (node->is_go)
		return "is Go code";
	if (node->unseen)
		return node->unseen;
	if (node->makes_system_calls)
		return "makes system calls";
	return node->frame.loses_track ? "moves the stack pointer in unknown ways" : NULL;
}

static int refute(struct node *node, const struct node *culprit, const char *obstacle)
{
	node->proof = PROOF_FAILS;
	node->culprit = culprit;
	node->obstacle = obstacle;
	return 0;
}

/* The C++ library and the unwinders are read. The C library and allocators are known by name. */
static bool is_read(const struct node *caller, const struct node *callee)
{
	return !is_foreign_service(caller, callee) ||
	       (callee->module && callee->module->traits.kind == FILE_UNWINDER);
}

/* What a call speaks against a proof before its callee has been read, or NULL. */
static const char *edge_obstacle(const struct node *caller, const struct edge *edge)
{
	const struct node *callee = edge->callee;

	if (callee->role && misuse_of_return_address(callee))
		return misuse_of_return_address(callee);
	if (!is_read(caller, callee))
		return "is not known to be harmless";
	if (edge->import && !edge_import(caller, edge)->certain)
		return REPLACEABLE;
	return callee->proof == PROOF_UNDER_WAY ? "is recursive" : NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than DEEPEST_PROOF */
static int prove(struct node *node, const struct scope *scope, int depth)
{
	if (node->proof != PROOF_UNTRIED)
		return 0;
	if (node_expand(node, scope))
		return -ENOMEM;
	if (node_is_known_harmless(node)) {
		node->proof = PROOF_HOLDS;
		return 0;
	}
	if (own_obstacle(node))
		return refute(node, node, own_obstacle(node));
	if (depth > DEEPEST_PROOF)
		return refute(node, node, "lies too deep among calls");
	node->proof = PROOF_UNDER_WAY;
	vec_for_each(edge, &node->edges) {
		struct node *callee = edge->callee;

		/* If no callee can throw, no landing pad runs. */
		if (edge->in_landing_pad || node_is_known_harmless(callee))
			continue;
		if (edge_obstacle(node, edge))
			return refute(node, callee, edge_obstacle(node, edge));
		if (prove(callee, scope, depth + 1)) {
			node->proof = PROOF_UNTRIED;
			return -ENOMEM;
		}
		if (callee->proof == PROOF_FAILS)
			return refute(node, callee->culprit, callee->obstacle);
	}
	node->proof = PROOF_HOLDS;
	return 0;
}

/* A function that is reached by tail jumps finds the uretprobe's address as its own. */
static int check_tail_chain(struct node *start, const struct scope *scope, struct verdict *verdict)
{
	auto_cleanup(tour_end) struct tour tour = { 0 };
	struct node *node;

	if (tour_add(&tour, start))
		return -ENOMEM;
	while ((node = tour_next(&tour))) {
		const char *misuse;

		if (node_expand(node, scope))
			return -ENOMEM;
		misuse = misuse_of_return_address(node);
		if (misuse && node == start)
			return conclude(verdict, UNSAFE, "it %s", misuse);
		if (misuse)
			return conclude(verdict, UNSAFE, "it jumps to %s, which %s",
					name_of(node).text, misuse);
		vec_for_each(edge, &node->edges)
			if (edge->tail && tour_add(&tour, edge->callee))
				return -ENOMEM;
	}
	return 0;
}

static int check_callees(struct node *node, const struct scope *scope, struct verdict *verdict)
{
	struct survey found;

	if (survey_callees(node, scope, &found))
		return -ENOMEM;
	if (found.walker)
		return conclude(verdict, UNSAFE, "it reaches %s, which walks the stack",
				name_of(found.walker).text);
	if (found.recurses)
		return conclude(verdict, SAFE_BUT_LOSSY,
				"it is recursive, and the kernel keeps only 64 uretprobes pending");
	return 0;
}

static int check_process(const struct node *node, const struct plan_options *options,
			 struct verdict *verdict)
{
	const struct kernel_traits *kernel = &options->kernel;

	if (node->module->against_all)
		return conclude(verdict, UNSAFE, "%s", node->module->against_all);
	if (node->on_signal_stack)
		return conclude(verdict, UNSAFE, ON_SIGNAL_STACK);
	if (options->returns == RETURNS_PROVEN && kernel->seccomp_blocks_uretprobe)
		return conclude(verdict, UNSAFE,
				"on this kernel a later seccomp filter could deny a uretprobe");
	if (options->returns == RETURNS_PROVEN && kernel->uretprobe_breaks_shadow_stack)
		return conclude(verdict, UNSAFE,
				"on this kernel a uretprobe would break a later shadow stack");
	return 0;
}

/* The imports that a proof rests on: the first of each kind, or NULL. */
struct premises {
	const struct bound_name *known_by_name;
	const struct bound_name *read;
	const struct bound_name *rebound;
};

static void note_premise(struct premises *premises, const struct bound_name *import)
{
	if (node_is_known_harmless(import->callee))
		premises->known_by_name = premises->known_by_name ?: import;
	else
		premises->read = premises->read ?: import;
	if (import->is_rebound)
		premises->rebound = premises->rebound ?: import;
}

static int find_premises(struct node *proven, struct premises *premises)
{
	auto_cleanup(tour_end) struct tour tour = { 0 };
	struct node *node;

	if (tour_add(&tour, proven))
		return -ENOMEM;
	while ((node = tour_next(&tour))) {
		if (node_is_known_harmless(node))
			continue;
		vec_for_each(edge, &node->edges) {
			if (edge->in_landing_pad)
				continue;
			if (edge->import)
				note_premise(premises, edge_import(node, edge));
			if (tour_add(&tour, edge->callee))
				return -ENOMEM;
		}
	}
	return 0;
}

static int reject_import(const struct bound_name *import, struct verdict *verdict)
{
	const struct node named = { .name = import->name };

	return conclude(verdict, UNSAFE, "not proven: it reaches %s, which %s",
			name_of(&named).text,
			import->is_rebound ? "another file now defines" : REPLACEABLE);
}

/*
 * Any process may exec, and new code runs before it is judged. The kernel declines uretprobes
 * meanwhile, but not every kernel, and none while several processes have them. So among followed
 * processes, evidence holds only for the target's own program and libraries, which its workers run
 * as it does. It does not hold for the runtime's libraries, which whatever it execs will run too,
 * nor for any library once there are children that can exec.
 */
static bool needs_lasting_proof(const struct node *node, const struct plan_options *options)
{
	const struct module *module = node->module;
	bool is_shared = module->traits.kind != FILE_ORDINARY ||
			 (options->has_children && module->is_beside_exec);
	bool is_own = module->is_first_program || (module->serves_first_program && !is_shared);

	return options->returns == RETURNS_PROVEN ||
	       (options->returns == RETURNS_AUTO && options->follows && !is_own);
}

static int check_proof(struct node *node, const struct scope *scope,
		       const struct plan_options *options, struct verdict *verdict)
{
	bool must_last = needs_lasting_proof(node, options);
	struct premises premises = { 0 };

	if (prove(node, scope, 0) || (node->proof == PROOF_HOLDS && find_premises(node, &premises)))
		return -ENOMEM;
	if (premises.rebound)
		return must_last ? reject_import(premises.rebound, verdict) : 0;
	if (premises.read && must_last)
		return reject_import(premises.read, verdict);
	if (premises.known_by_name && must_last && options->follows)
		return reject_import(premises.known_by_name, verdict);
	if (premises.read || (premises.known_by_name && options->follows))
		return conclude(
			verdict, SAFE_AS_BOUND,
			"proven for the libraries now loaded: it reaches only harmless code");
	if (node->proof == PROOF_HOLDS)
		return conclude(verdict,
				premises.known_by_name ? SAFE_WITH_C_LIBRARY : SAFE_BY_PROOF,
				"proven: it reaches only harmless code");
	if (!must_last)
		return 0;
	if (node->culprit == node)
		return conclude(verdict, UNSAFE, "not proven: it %s", node->obstacle);
	return conclude(verdict, UNSAFE, "not proven: it reaches %s, which %s",
			name_of(node->culprit).text, node->obstacle);
}

static const char *objection_without_proof(const struct node *node)
{
	if (node->module->against_unproven || node->role == ROLE_ALLOCATES)
		return node->module->against_unproven;
	return node->module->against_cancellable;
}

static int check_evidence(struct node *node, const struct scope *scope, struct verdict *verdict)
{
	const struct module *module = node->module;
	int status;

	if (objection_without_proof(node))
		return conclude(verdict, UNSAFE, "%s", objection_without_proof(node));
	if (!module->in_use)
		return conclude(verdict, UNSAFE, "not proven, and its file is not loaded yet");
	if (module->traits.kind == FILE_ALLOCATOR && node->name &&
	    mangling_of(node->name) != MANGLING_NONE)
		return conclude(verdict, UNSAFE, "it is C++ code, which may throw");
	status = check_callees(node, scope, verdict);
	if (status)
		return status;
	if (!node->has_exit && !node->unseen)
		return conclude(verdict, SAFE_BUT_LOSSY, "it never returns");
	return conclude(verdict, SAFE_ON_EVIDENCE, "no loaded code unwinds or switches stacks");
}

int safety_judge(struct module *module, uint64_t address, const struct scope *scope,
		 const struct plan_options *options, struct verdict *verdict)
{
	struct node *node = node_at(module, address);
	int status = node ? 0 : -ENOMEM;

	if (!status && node->is_go)
		status =
			conclude(verdict, UNSAFE, "it is Go code, whose stack is walked and moved");
	if (!status)
		status = check_tail_chain(node, scope, verdict);
	if (!status)
		status = check_process(node, options, verdict);
	if (!status)
		status = check_proof(node, scope, options, verdict);
	if (!status)
		status = check_evidence(node, scope, verdict);
	return status < 0 ? status : 0;
}

const char *safety_new_objection(struct module *module, uint64_t address, enum safety ground,
				 const struct plan_options *options)
{
	const struct node *node = node_at(module, address);

	if (module->against_all)
		return module->against_all;
	if (!node || node->on_signal_stack)
		return ON_SIGNAL_STACK;
	if (ground >= SAFE_AS_BOUND && needs_lasting_proof(node, options))
		return "not proven, and the target's children may run other programs with its library";
	return ground < SAFE_ON_EVIDENCE ? NULL : objection_without_proof(node);
}

int safety_review_proof(struct module *module, uint64_t address, struct verdict *verdict)
{
	struct node *node = node_at(module, address);
	struct premises premises = { 0 };

	if (!node || find_premises(node, &premises))
		return -ENOMEM;
	if (premises.rebound)
		reject_import(premises.rebound, verdict);
	return 0;
}
