/* SPDX-License-Identifier: MIT */
#pragma once

#include "arch/arch.h"
#include "bpf/branch_steps.h"

/* Instructions as steps that a probe can run on a copy of the registers. */

/* The conditions of the jumps that test rcx; they follow BRANCH_ALWAYS. */
enum {
	BRANCH_LOOP_IF_NOT_ZERO = BRANCH_ALWAYS + 1,
	BRANCH_LOOP_IF_ZERO,
	BRANCH_LOOP,
	BRANCH_IF_NO_COUNT,
};

/*
 * For the instruction at the start of `code`: the step that finds a branch's target, or that does
 * what another instruction does to one register. False if no step does exactly that.
 */
bool arch_read_step(struct code_span code, struct register_step *step);

/* For a jump with ARCH_CONDITION_UNKNOWN: one of the above, or that again. */
uint8_t arch_counter_condition(struct code_span code);
