/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
#pragma once

/* The numbers of iterations. The user side takes a missing one for a turn without a row. */

#include "meter.h"
#include "samples.h"
#include "state.h"

static __always_inline __u64 new_iteration(void)
{
	return __sync_fetch_and_add(&controls.iterations, 1) + 1;
}

/* For a call that is lost at its entry. Otherwise two cycles would pass for one long one. */
static __always_inline void skip_iteration(struct thread *thread, __u32 function)
{
	const struct function_program *program = sampling ? program_of(function) : NULL;

	if (!program || !(program->is_step | program->is_cycle))
		return;
	new_iteration();
	/* Its filter has not run, so it is unknown which turn the thread is in. */
	if (program->is_cycle)
		thread->iteration = 0;
}

/* Whether a budget has removed the probes that would have seen the iteration end. */
static __always_inline bool is_void(__u64 iteration)
{
	__u32 step = iteration >> ITERATION_STEP_SHIFT;
	const struct gate *gate = step ? gate_of(step - 1) : NULL;

	iteration &= (1ULL << ITERATION_STEP_SHIFT) - 1;
	return iteration <= (gate ? gate->void_steps : meter.void_cycles);
}
