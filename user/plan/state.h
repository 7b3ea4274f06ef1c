/* SPDX-License-Identifier: MIT */
#pragma once

#include "plan/function.h"
#include "plan/inventory.h"
#include "plan/plan.h"

/* For the files that implement plan.h. */

typedef VEC(struct function *) function_list;

struct plan {
	struct plan_options options;
	pattern_list patterns; /* one for each request, like the queries */
	VEC(struct query) queries;
	struct inventory inventory;

	VEC(struct planned_file *) files;
	function_list claims; /* by the numbers of select_bodies(); owns those of the next two */
	function_list functions;
	function_list skipped;
	struct intmap labels;

	size_t early_exit_count;
	enum stack_use stack_use;
	bool has_weighed;
};

/* Gives the module an index among the plan's files, if it has none. Returns 0 or -ENOMEM. */
int plan_enlist_file(struct plan *plan, struct module *module);

/* claims.c. Plans each matched body that is not yet claimed. Returns 0 or -ENOMEM. */
int plan_add_functions(struct plan *plan, const struct scope *scope, const match_list *matches);
/* The function, planned or skipped, that has the code at this address; or NULL. */
struct function *plan_claimant(const struct plan *plan, const struct module *module,
			       uint64_t address, bool is_ifunc);

/* linking.c */
void plan_link_tail_jumps(const struct plan *plan, const struct scope *scope,
			  struct function *function);
/* Gives early exits to the functions that have newly got sites. Returns 0 or -ENOMEM. */
int plan_slide_exits(struct plan *plan);
