// SPDX-License-Identifier: MIT
/* Takes a process or a file into the plan: what it matches, and what its code makes unsafe. */
#include "arch/shadow_stack.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "plan/evidence.h"
#include "plan/state.h"
#include "symbols/process.h"

/* Returns 1 if the function loses its uretprobe, else 0 or -ENOMEM. */
static int review(const struct plan *plan, struct function *function, bool imports_changed)
{
	struct verdict verdict = { .safety = SAFE_BY_PROOF };
	const char *objection;

	if (imports_changed && function_review_imports(function, &verdict))
		return -ENOMEM;
	objection = verdict.safety == UNSAFE ? verdict.reason
					     : function_objection(function, &plan->options);
	return objection ? function_revoke_uretprobe(function, objection) ?: 1 : 0;
}

/* The kernel side revokes those on evidence together. */
static int revoke_along_with(struct plan *plan, const struct function *cause)
{
	auto_free char *reason =
		text_format("changed along with %s: %s", cause->label, cause->reason);
	int status = reason ? 0 : -ENOMEM;

	for (size_t i = 0; i < plan->functions.count && !status; i++)
		if (plan->functions.items[i]->planned.on_evidence)
			status = function_revoke_uretprobe(plan->functions.items[i], reason);
	return status;
}

static int revoke_if_unsafe(struct plan *plan, const struct scope *scope)
{
	bool imports_changed = mark_rebound_imports(scope);
	const struct function *last = NULL;

	vec_for_each(function, &plan->functions) {
		int revoked = review(plan, *function, imports_changed);

		if (revoked < 0)
			return revoked;
		if (revoked)
			last = *function;
	}
	if (!last)
		return 0;
	if (revoke_along_with(plan, last))
		return -ENOMEM;
	/* Some targets may have lost their probes. */
	vec_for_each(function, &plan->functions)
		if (scope_member(scope, (*function)->module))
			plan_link_tail_jumps(plan, scope, *function);
	return 0;
}

static bool runs_planned_code(const struct plan *plan, const struct scope *scope)
{
	vec_for_each(member, &scope->members)
		if (member->module->claims.count)
			return true;
	return !plan->has_weighed;
}

static int find_matches(struct plan *plan, struct scope *scope, match_list *matches)
{
	auto_vec module_list fresh = { 0 };

	scope_sort(scope);
	vec_for_each(member, &scope->members) {
		if (!member->module->searched && vec_push(&fresh, member->module))
			return -ENOMEM;
		member->module->searched = true;
	}
	return match_patterns(&plan->patterns, scope, &fresh, matches);
}

static int read_process_traits(const struct plan *plan, struct scope *scope, bool has_matches,
			       struct error *err)
{
	const struct kernel_traits *kernel = &plan->options.kernel;
	struct process_traits traits;
	int status;

	if (!scope->pid) {
		/* Any process may run the file. */
		scope->has_seccomp = true;
		scope->has_shadow_stack = arch_offers_shadow_stacks();
		return 0;
	}
	if (!(has_matches || kernel->seccomp_blocks_uretprobe ||
	      kernel->uretprobe_breaks_shadow_stack))
		return 0;
	status = process_read_traits(scope->pid, &traits, err);
	scope->has_seccomp = status || traits.seccomp;
	scope->has_shadow_stack = status || traits.shadow_stack;
	/* Its files have been searched, and other processes may yet run them. */
	return status == -ESRCH ? 0 : status;
}

/* A file that a pattern only names is a member too, but may well be another program's. */
static void mark_first_programs_files(const struct scope *scope)
{
	bool runs_it = false;

	vec_for_each(member, &scope->members)
		runs_it |= member->mapped && member->module->is_first_program;
	vec_for_each(member, &scope->members)
		member->module->serves_first_program |= runs_it && member->mapped;
}

static int take_in_scope(struct plan *plan, struct scope *scope, struct error *err)
{
	auto_vec match_list matches = { 0 };
	int status;

	mark_first_programs_files(scope);
	if (find_matches(plan, scope, &matches))
		return fail_no_memory(err);
	if (!matches.count && !runs_planned_code(plan, scope))
		return 0;
	status = read_process_traits(plan, scope, matches.count, err);
	if (status)
		return status;
	plan->has_weighed = true;
	if (evidence_weigh(scope, &plan->options.kernel, &plan->stack_use) ||
	    revoke_if_unsafe(plan, scope) || plan_add_functions(plan, scope, &matches) ||
	    plan_slide_exits(plan))
		return fail_no_memory(err);
	return 0;
}

int plan_add_process(struct plan *plan, pid_t pid, struct error *err)
{
	struct scope *scope;
	int status = inventory_add_process(&plan->inventory, pid, &scope, err);

	return status ? status : take_in_scope(plan, scope, err);
}

int plan_add_child(struct plan *plan, struct error *err)
{
	if (plan->options.has_children)
		return 0;
	plan->options.has_children = true;
	vec_for_each(scope, &plan->inventory.scopes)
		if (revoke_if_unsafe(plan, scope))
			return fail_no_memory(err);
	return plan_slide_exits(plan) ? fail_no_memory(err) : 0;
}

int plan_add_file(struct plan *plan, const char *path, struct error *err)
{
	struct scope *scope;
	int status = inventory_add_file(&plan->inventory, path, &scope, err);

	return status ? status : take_in_scope(plan, scope, err);
}
