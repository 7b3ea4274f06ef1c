/* SPDX-License-Identifier: MIT */
#pragma once

#include "arch/steps.h"
#include "base/intmap.h"
#include "plan/plan.h"

/*
 * The branch instructions of the planned functions and their callees, and the probes that watch
 * them. It only grows, and each instruction is in it once. Addresses are the file's own.
 */

#define NO_BRANCH UINT32_MAX

/* What a branch, when taken, does to the call of the function that it is in. */
enum branch_effect {
	EFFECT_STAYS,
	EFFECT_RETURNS,
	EFFECT_LEAVES,		 /* by a tail jump */
	EFFECT_LEAVES_TO_CALLEE, /* likewise, to code whose branches are watched */
	EFFECT_MAY_LEAVE,
};

struct branch {
	size_t file;
	size_t function; /* the first that was found to reach it */
	uint64_t address;
	uint64_t run_start; /* of the straight run of code that ends with it */
	uint64_t next;
	uint64_t target; /* 0 unless it is direct */
	enum flow flow;
	uint8_t condition; /* as in arch/branch.h and arch/steps.h */
	enum branch_effect effect;
	bool in_callee;
	const char *unknown; /* NULL, or why its edges may be missing */
};

/* A probe on a direct branch, or on or before a branch whose target must be computed, or both. */
struct branch_probe {
	size_t file;
	size_t function;
	uint64_t address;
	uint64_t file_offset;
	bool emulated;
	bool in_callee; /* or in other code that is not the function's alone */
	uint32_t direct;
	uint32_t computed;
	bool computed_if_taken; /* else it is reached if `direct` is absent or not taken */
	struct register_steps steps;
	struct address_range part; /* around the probe */
};

struct branched_function {
	VEC(uint32_t) probes;	/* that it brought into the plan, its callees' included */
	VEC(uint32_t) branches; /* of its own body, by address */
	/* All of those are watched, so the last one that a call passed tells which `ret` ended it.
	 */
	bool implies_return;
};

struct callee_entry {
	size_t file;
	uint64_t address;
};

struct branch_plan_options {
	uint64_t depth;
	size_t most_probes;
	const char *no_room; /* the reason to give past that */
	bool offers_shadow_stacks;
	bool starts_processes; /* which may yet turn a shadow stack on */
};

/* Set the options and leave the rest zero. */
struct branch_plan {
	struct branch_plan_options options;
	VEC(struct branch) branches;
	VEC(struct branch_probe) probes;
	VEC(struct branched_function) functions; /* numbered as in the plan */
	VEC(struct callee_entry) callees;
	size_t callees_refused;

	struct intmap branch_numbers;
	struct intmap levels; /* of each body: 0 for a planned function's */
};

static inline uint64_t branch_key(size_t file, uint64_t address)
{
	return (uint64_t)file << 44 ^ address;
}

/*
 * Takes in the plan's new functions. Imports are bound as in `pid`, which is 0 for a file. Returns
 * 0 or -ENOMEM.
 */
int branch_plan_update(struct branch_plan *branches, struct plan *plan, pid_t pid);
void branch_plan_free(struct branch_plan *branches);

/* The branch that a function's code runs into from the address, or NO_BRANCH if it is outside. */
uint32_t branch_plan_next(const struct branch_plan *branches, size_t function, uint64_t address);

/* Reads up to 8 bytes of a planned file, if no process can have changed them. */
bool branch_plan_read_constant(const struct plan *plan, size_t file, uint64_t address, size_t bytes,
			       uint64_t *value);
