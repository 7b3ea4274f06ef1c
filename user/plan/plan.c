// SPDX-License-Identifier: MIT
#include "plan/plan.h"

#include <stdlib.h>

#include "arch/shadow_stack.h"
#include "plan/fitting.h"
#include "plan/state.h"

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
