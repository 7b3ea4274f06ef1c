// SPDX-License-Identifier: MIT
#include "choice/candidates.h"

#include <inttypes.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/text.h"

#define MIN_SHARE 0.03
#define PASSED_ON_SHARE 0.9
#define MAX_PLANNED 128
/* Below this many functions with names, those without are worth timing too. */
#define ENOUGH_NAMED 4

void candidates_free(candidate_list *candidates)
{
	vec_for_each(candidate, candidates)
		free(candidate->pattern);
	vec_free(candidates);
}

static int find_passing(const struct stack_profile *profile, struct candidate *candidate)
{
	auto_free uint64_t *by_callee = calloc(profile->functions.count, sizeof(*by_callee));
	uint32_t caller = candidate->sampled - profile->functions.items;

	if (!by_callee)
		return -ENOMEM;
	for (size_t i = STACK_ROOT + 1; i < profile->paths.count; i++) {
		const struct sampled_path *path = &profile->paths.items[i];

		if (path->parent == STACK_ROOT || path->is_recursive ||
		    profile->paths.items[path->parent].function != caller ||
		    profile->functions.items[path->function].kind != CODE_KIND_SYMBOL)
			continue;
		by_callee[path->function] += path->total.samples;
		candidate->passes_time_on |=
			(double)by_callee[path->function] >=
			PASSED_ON_SHARE * (double)candidate->sampled->total.samples;
	}
	return 0;
}

static bool is_valid_pattern(const char *pattern)
{
	const struct probe_request request = { .pattern = pattern };
	const struct plan_options options = { .requests = &request, .request_count = 1 };
	struct plan *plan;
	struct error ignored;

	if (plan_create(&options, &plan, &ignored))
		return false;
	plan_free(plan);
	return true;
}

static char *first_pattern(const struct sampled_function *function)
{
	if (function->kind == CODE_KIND_SYMBOL && is_valid_pattern(function->name))
		return strdup(function->name);
	return text_format("%s:0x%" PRIx64, text_base_name(function->file), function->address);
}

static int list_hot(const struct stack_profile *profile, candidate_list *hot)
{
	auto_free const struct sampled_function **ranked = stack_profile_rank(profile, BY_TOTAL);
	double least = MIN_SHARE * (double)stack_profile_time(profile).samples;

	for (size_t i = 0; ranked && i < profile->functions.count && hot->count < MAX_PLANNED;
	     i++) {
		struct candidate candidate = { .sampled = ranked[i] };
		enum code_kind kind = ranked[i]->kind;

		if ((double)ranked[i]->total.samples < least)
			break;
		if (kind != CODE_KIND_SYMBOL && kind != CODE_KIND_UNNAMED)
			continue;
		if (vec_reserve(hot, hot->count + 1) || find_passing(profile, &candidate) ||
		    !(candidate.pattern = first_pattern(ranked[i])))
			return -ENOMEM;
		if (is_valid_pattern(candidate.pattern))
			hot->items[hot->count++] = candidate;
		else
			free(candidate.pattern);
	}
	return ranked ? 0 : -ENOMEM;
}

static int plan_sampled_processes(struct plan *plan, const struct stack_profile *profile, pid_t pid,
				  struct error *err)
{
	auto_cleanup(intmap_free) struct intmap planned = { 0 };
	int status = plan_add_process(plan, pid, err);
	struct error ignored;

	/* A descendant may have gone since. */
	vec_for_each(thread, &profile->captures.items[0].threads) {
		if (status || !thread->pid || (pid_t)thread->pid == pid ||
		    intmap_get(&planned, thread->pid, NULL))
			continue;
		plan_add_process(plan, (pid_t)thread->pid, &ignored);
		status = intmap_put(&planned, thread->pid, 0) ? fail_no_memory(err) : 0;
	}
	return status;
}

static const struct planned_function *find_planned(const struct plan *plan,
						   const struct sampled_function *sampled)
{
	for (size_t i = 0; i < plan_function_count(plan); i++) {
		const struct planned_function *function = plan_function(plan, i);
		const char *path = plan_file(plan, function->file)->path;

		if (function->address == sampled->address && function->sites.count &&
		    !strcmp(text_base_name(path), text_base_name(sampled->file)))
			return function;
	}
	return NULL;
}

/* Of functions with one name, the first has that as its label, and the rest have NAME@FILE. */
static char *only_pattern(const struct plan *plan, const struct planned_function *function,
			  const char *requested)
{
	const char *file = text_base_name(plan_file(plan, function->file)->path);
	/* A label tells a function only from those in the plan, and its file may have namesakes. */
	const char *name =
		text_starts_with(requested, function->label) ? requested : function->label;

	for (size_t i = 0; i < plan_function_count(plan); i++) {
		const char *other = plan_function(plan, i)->label;

		if (text_starts_with(other, function->label) &&
		    other[strlen(function->label)] == '@')
			return text_format("%s:%s", file, name);
	}
	return strdup(name);
}

static int take_planned(const struct plan *plan, const candidate_list *hot, enum code_kind kind,
			size_t most, candidate_list *candidates)
{
	vec_for_each(found, hot) {
		const struct planned_function *function = find_planned(plan, found->sampled);
		struct candidate candidate = *found;

		if (!function || found->sampled->kind != kind || candidates->count == most)
			continue;
		if (vec_reserve(candidates, candidates->count + 1) ||
		    !(candidate.pattern = only_pattern(plan, function, found->pattern)))
			return -ENOMEM;
		candidates->items[candidates->count++] = candidate;
	}
	return 0;
}

static size_t count_worth_timing(const struct stack_profile *profile, const candidate_list *list)
{
	double all = (double)stack_profile_time(profile).samples;
	size_t count = 0;

	/* Those under nearly every sample are most likely main() and its kind. */
	vec_for_each(candidate, list)
		count += (double)candidate->sampled->total.samples < PASSED_ON_SHARE * all;
	return count;
}

int candidates_find(const struct stack_profile *profile, pid_t pid, enum return_policy returns,
		    size_t most, candidate_list *candidates, struct error *err)
{
	auto_cleanup(candidates_free) candidate_list hot = { 0 };
	struct probe_request requests[MAX_PLANNED] = { 0 };
	struct plan_options options = { .requests = requests, .returns = returns };
	struct kernel_features features;
	struct plan *plan;
	int status;

	if (list_hot(profile, &hot))
		return fail_no_memory(err);
	if (!hot.count)
		return 0;
	vec_for_each(candidate, &hot)
		requests[options.request_count++].pattern = candidate->pattern;
	status = features_detect(&features, err);
	if (status)
		return status;
	options.kernel = record_kernel_traits(&features);
	status = plan_create(&options, &plan, err);
	if (status)
		return status;
	status = plan_sampled_processes(plan, profile, pid, err);
	if (!status && (take_planned(plan, &hot, CODE_KIND_SYMBOL, most, candidates) ||
			(count_worth_timing(profile, candidates) < ENOUGH_NAMED &&
			 take_planned(plan, &hot, CODE_KIND_UNNAMED, most, candidates))))
		status = fail_no_memory(err);
	plan_free(plan);
	return status;
}
