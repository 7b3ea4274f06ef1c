/* SPDX-License-Identifier: MIT */
#pragma once

#include "plan/branch_plan.h"
#include "plan/placer.h"

/* The state of planning one body's branches, shared by the files that do it. */
struct branch_placer {
	struct branch_plan *plan;
	struct placer placer;
	size_t file;
	size_t function;
	bool is_callee;
	uint64_t entry_site; /* nothing before it is inside the call yet */
};

/* Those that return an int give 0 or -ENOMEM, unless they say more. */

/* branch_sites.c. Adds the body's branches, and probes for those that are new. */
int place_branches(struct branch_placer *placer);
/* Lets the probe of a branch to a PLT stub watch the stub's jump too. */
int place_stub_jump(struct branch_placer *placer, uint32_t branch);

/*
 * foresight.c. Finds an instruction, `*at`, from which the branch is sure to be reached, and the
 * steps that give its target from there: one that the kernel emulates, or a conditional jump that
 * is not taken; failing that, if `may_step`, any that takes a probe. Returns 1 if it finds one.
 */
int foresee_branch(const struct branch_placer *placer, const struct body_instruction *branch,
		   bool may_step, const struct body_instruction **at, struct register_steps *steps);
