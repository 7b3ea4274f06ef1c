/* SPDX-License-Identifier: MIT */
#pragma once

#include "plan/placement.h"

/* The state of place_function(), shared by the files that make it up. */
struct placer {
	struct code *code;
	const struct placement_options *options;
	const struct symbol *symbol; /* or NULL */
	struct body body;
	struct placement *placement;
	/*
	 * In Go, the last jump of the stack check and the jump that runs the check again, or NULL.
	 */
	const struct body_instruction *stack_check;
	const struct body_instruction *stack_check_rerun;
};

/* Those that return an int give 0 or -ENOMEM. */

/* placement.c */
bool placer_can_probe(const struct placer *placer, const struct instruction *instruction);
/* Fills in the members of `site` that the instruction decides. */
int placer_add_site(const struct placer *placer, struct method_placement *method,
		    const struct instruction *instruction, struct site site);

/* refusal.c. Sets the placement's refusal if the address is not where calls of a function start. */
int refuse_unless_entry(struct placer *placer, uint64_t address);

/* go_function.c. Sets the refusal, `on_goroutine` and the stack check, as each applies. */
void examine_go_function(struct placer *placer);

/* entry.c. Each of these adds sites, or says why the method is unavailable. */
int place_entry(struct placer *placer, struct method_placement *method, bool may_move_stack);

/* Whether anything but `previous` leads to `at`. Returns 1, 0 or -ENOMEM. */
int placer_has_other_way_in(const struct placer *placer, const struct body_instruction *previous,
			    const struct body_instruction *at);

/* exits.c */
int place_exits(struct placer *placer);
