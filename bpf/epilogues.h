/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
#pragma once

/* Works out, at an early exit, what a probe on the `ret` would have found. */

#include "state.h"
#include "x86.h"

/* Only calls on switched stacks are told apart by these, so the others are spared the reading. */
__noinline int read_saved_registers(struct thread *thread, const struct epilogue *epilogue)
{
	if (!thread || !epilogue)
		return 0;
#pragma unroll
	for (int i = 0; i < CALLEE_SAVED_REGISTERS; i++)
		if (epilogue->saved_at[i])
			bpf_probe_read_user(
				&thread->site.saved[i], sizeof(__u64),
				(void *)(thread->site.key.at.slot - epilogue->saved_at[i]));
	return 0;
}

/* Corrects the slot, the result and the saved registers of the thread's `site`. */
static __noinline bool foresee_return(const struct pt_regs *regs, struct thread *thread,
				      __u64 cookie)
{
	const struct epilogues *both = bpf_map_lookup_elem(&early_returns, &cookie);
	__u64 registers[STEP_REGISTERS] = {};
	struct place *place = &thread->site;
	const struct epilogue *epilogue;

	if (!both)
		return false;
	epilogue = condition_holds(regs, both->condition) ? &both->by_direction[1]
							  : &both->by_direction[0];
	copy_general_registers(regs, registers);
	place->key.at.slot = *step_register(registers, epilogue->slot_base) + epilogue->slot_offset;
	place->result = step_cut(&epilogue->result, step_sum(&epilogue->result, registers));
	if (place->stack_mode != STACK_MODE_PLAIN)
		read_saved_registers(thread, epilogue);
	return true;
}
