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

	enum stack_use stack_use;
	bool has_weighed;
};

/* Gives the module an index among the plan's files, if it has none. Returns 0 or -ENOMEM. */
int plan_enlist_file(struct plan *plan, struct module *module);
