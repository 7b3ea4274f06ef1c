/* SPDX-License-Identifier: MIT */
#pragma once

#include "plan/module.h"
#include "plan/scope.h"

/* What a function's visible callees do, on paths that do not end the process. */
struct survey {
	const struct node *walker; /* NULL, or one that walks the stack */
	bool recurses;
};

/* `start` must be expanded. Returns 0 or -ENOMEM. */
int survey_callees(struct node *start, const struct scope *scope, struct survey *found);

/* A call into the C library and its like is judged by its name, and not followed. */
static inline bool is_foreign_service(const struct node *caller, const struct node *callee)
{
	return callee->module != caller->module &&
	       (!callee->module || callee->module->traits.kind != FILE_ORDINARY);
}
