// SPDX-License-Identifier: MIT
/* Settles the exit sites that depend on which other functions are planned. */
#include "base/cleanup.h"
#include "plan/early_exits.h"
#include "plan/state.h"

#define FILE_SHIFT 44
/* A site's place in its function's list must fit a probe's cookie. */
#define MAX_SITES 4096

/* Those that it has under METHOD_SITES, or would have if its uretprobe were revoked. */
static site_list *exit_sites_of(struct function *function)
{
	return function->planned.method == METHOD_SITES ? &function->planned.sites
							: &function->by_sites.sites;
}

static const struct function *function_reached(const struct plan *plan, const struct scope *scope,
					       const struct module *from, struct destination to)
{
	struct binding binding;

	if (!to.import)
		return plan_claimant(plan, from, to.address, to.ifunc);
	binding = scope_bind(scope, to.import);
	if (!binding.module)
		return NULL;
	return plan_claimant(plan, binding.module, binding.symbol->address, binding.symbol->ifunc);
}

void plan_link_tail_jumps(const struct plan *plan, const struct scope *scope,
			  struct function *function)
{
	vec_for_each(site, exit_sites_of(function)) {
		const struct function *target;

		if (site->role != SITE_TAIL_JUMP)
			continue;
		target = function_reached(plan, scope, function->module, site->destination);
		site->target_is_planned =
			target && target->planned.sites.count &&
			target->planned.on_goroutine == function->planned.on_goroutine;
	}
}

static uint64_t site_key(const struct function *function, const struct site *site)
{
	return (uint64_t)function->planned.file << FILE_SHIFT ^ site->address;
}

/* Maps each instruction with an exit site to whether it has several. */
static int find_shared_exits(const struct plan *plan, struct intmap *is_shared)
{
	vec_for_each(function, &plan->functions) {
		vec_for_each(site, exit_sites_of(*function)) {
			uint64_t key = site_key(*function, site);

			if (site->role != SITE_ENTRY &&
			    intmap_put(is_shared, key, intmap_get(is_shared, key, NULL)))
				return -ENOMEM;
		}
	}
	return 0;
}

/* Where two functions share code, a call of either would pass the early exit of one and the other's
 * `ret`. */
static bool may_slide(const struct function *function, const struct intmap *is_shared)
{
	const site_list *sites = &function->planned.sites;
	uint64_t shared;

	vec_for_each(site, sites)
		if (intmap_get(is_shared, site_key(function, site), &shared) && shared)
			return false;
	return function->bodies.count == 1 && sites->count && sites->count < MAX_SITES;
}

int plan_slide_exits(struct plan *plan)
{
	auto_cleanup(intmap_free) struct intmap is_shared = { 0 };

	vec_for_each(each, &plan->functions) {
		struct function *function = *each;
		struct planned_function *planned = &function->planned;
		int made = 0;

		if (plan->options.keeps_returns ||
		    plan->early_exit_count + MAX_EARLY_EXITS > MAX_EARLY_RETURNS)
			break;
		if (planned->method != METHOD_SITES || function->has_final_exits)
			continue;
		function->has_final_exits = true;
		if (!is_shared.count && find_shared_exits(plan, &is_shared))
			return -ENOMEM;
		if (may_slide(function, &is_shared))
			made = place_early_exits(&function->module->code, planned->on_goroutine,
						 &planned->sites);
		if (made < 0)
			return made;
		plan->early_exit_count += made;
		planned->fast = sites_are_emulated(&planned->sites);
	}
	return 0;
}
