// SPDX-License-Identifier: MIT
#include "plan/plan.h"

#include <string.h>

#include "arch/shadow_stack.h"
#include "base/cleanup.h"
#include "plan/evidence.h"
#include "plan/fitting.h"
#include "plan/label.h"
#include "plan/state.h"
#include "symbols/process.h"

static int add_request(struct plan *plan, size_t index, struct error *err)
{
	const struct probe_request *request = &plan->options.requests[index];
	struct pattern *pattern = &plan->patterns.items[plan->patterns.count++];
	int status = pattern_parse(request->pattern, pattern, err);
	struct query *query;

	if (status)
		return status;
	query = &plan->queries.items[plan->queries.count++];
	return query_parse(request, index, query, err) ?: fit_any_function(query, err);
}

int plan_create(const struct plan_options *options, struct plan **plan, struct error *err)
{
	struct plan *fresh = calloc(1, sizeof(*fresh));
	int status = 0;

	if (!fresh || vec_reserve(&fresh->patterns, options->request_count) ||
	    vec_reserve(&fresh->queries, options->request_count)) {
		plan_free(fresh);
		return fail_no_memory(err);
	}
	fresh->options = *options;
	if (options->kernel.uretprobe_breaks_shadow_stack)
		fresh->options.kernel.uretprobe_breaks_shadow_stack = arch_offers_shadow_stacks();
	fresh->inventory.patterns = &fresh->patterns;
	for (size_t i = 0; i < options->request_count && !status; i++)
		status = add_request(fresh, i, err);
	status = status ?: queries_check_spans(fresh->queries.items, fresh->queries.count, err);
	if (status)
		plan_free(fresh);
	else
		*plan = fresh;
	return status;
}

void plan_free(struct plan *plan)
{
	if (!plan)
		return;
	vec_for_each(function, &plan->claims) {
		function_free(*function);
		free(*function);
	}
	vec_for_each(file, &plan->files)
		free(*file);
	vec_for_each(pattern, &plan->patterns)
		pattern_free(pattern);
	vec_for_each(query, &plan->queries)
		query_free(query);
	inventory_free(&plan->inventory);
	vec_free(&plan->claims);
	vec_free(&plan->functions);
	vec_free(&plan->skipped);
	vec_free(&plan->files);
	vec_free(&plan->patterns);
	vec_free(&plan->queries);
	intmap_free(&plan->labels);
	free(plan);
}

int plan_enlist_file(struct plan *plan, struct module *module)
{
	struct planned_file *file;

	if (module->file != NO_FILE)
		return 0;
	file = malloc(sizeof(*file));
	if (!file || vec_push(&plan->files, file)) {
		free(file);
		return -ENOMEM;
	}
	*file = (struct planned_file){ module->path, module->object->fd, module->object->build_id,
				       module->object->version };
	module->file = plan->files.count - 1;
	return 0;
}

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

static int add_functions(struct plan *plan, const struct scope *scope, const match_list *matches)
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

static int revoke_if_unsafe(struct plan *plan, const struct scope *scope)
{
	const char *objection = NULL;

	vec_for_each(function, &plan->functions)
		if (!objection && (*function)->planned.on_evidence)
			objection = function_objection(*function);
	if (!objection)
		return 0;
	vec_for_each(function, &plan->functions)
		if ((*function)->planned.on_evidence &&
		    function_revoke_uretprobe(*function, objection))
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

static int take_in_scope(struct plan *plan, struct scope *scope, struct error *err)
{
	auto_vec match_list matches = { 0 };
	int status;

	if (find_matches(plan, scope, &matches))
		return fail_no_memory(err);
	if (!matches.count && !runs_planned_code(plan, scope))
		return 0;
	status = read_process_traits(plan, scope, matches.count, err);
	if (status)
		return status;
	plan->has_weighed = true;
	if (evidence_weigh(scope, &plan->options.kernel, &plan->stack_use) ||
	    revoke_if_unsafe(plan, scope) || add_functions(plan, scope, &matches) ||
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

int plan_add_file(struct plan *plan, const char *path, struct error *err)
{
	struct scope *scope;
	int status = inventory_add_file(&plan->inventory, path, &scope, err);

	return status ? status : take_in_scope(plan, scope, err);
}

bool plan_runtime_address(const struct plan *plan, pid_t pid, size_t file, uint64_t file_offset,
			  uint64_t *address)
{
	const struct scope *scope = inventory_scope(&plan->inventory, pid);

	for (size_t i = 0; scope && i < scope->members.count; i++) {
		const struct member *member = &scope->members.items[i];

		if (member->mapped && member->module->file == file &&
		    object_offset_to_address(member->module->object, file_offset, address)) {
			*address += member->bias;
			return true;
		}
	}
	return false;
}

enum stack_use plan_stack_use(const struct plan *plan)
{
	return plan->stack_use;
}

size_t plan_file_count(const struct plan *plan)
{
	return plan->files.count;
}

const struct planned_file *plan_file(const struct plan *plan, size_t index)
{
	return plan->files.items[index];
}

size_t plan_function_count(const struct plan *plan)
{
	return plan->functions.count;
}

const struct planned_function *plan_function(const struct plan *plan, size_t index)
{
	return &plan->functions.items[index]->planned;
}

size_t plan_skipped_count(const struct plan *plan)
{
	return plan->skipped.count;
}

const struct skipped_function *plan_skipped(const struct plan *plan, size_t index)
{
	return &plan->skipped.items[index]->skipped;
}

const char *return_method_name(enum return_method method)
{
	return method == METHOD_URETPROBE ? "uretprobe" : "sites";
}

const char *return_policy_name(enum return_policy policy)
{
	static const char *const names[] = {
		[RETURNS_AUTO] = "auto",
		[RETURNS_PROVEN] = "proven",
		[RETURNS_URETPROBE] = "uretprobe",
		[RETURNS_SITES] = "sites",
	};

	return names[policy];
}

int parse_return_policy(const char *text, enum return_policy *policy, struct error *err)
{
	for (enum return_policy each = RETURNS_AUTO; each <= RETURNS_SITES; each++) {
		if (!strcmp(text, return_policy_name(each))) {
			*policy = each;
			return 0;
		}
	}
	return fail(err, -EINVAL, "'%s' is no method; choose auto, proven, uretprobe or sites",
		    text);
}
