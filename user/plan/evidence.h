/* SPDX-License-Identifier: MIT */
#pragma once

#include "plan/plan.h"
#include "plan/scope.h"

/*
 * Weighs what the members of a scope may do to each other. What speaks against a uretprobe is
 * recorded in each member, for good, and `stack_use` is raised as needed. Returns 0 or -ENOMEM.
 */
int evidence_weigh(const struct scope *scope, const struct kernel_traits *kernel,
		   enum stack_use *stack_use);
