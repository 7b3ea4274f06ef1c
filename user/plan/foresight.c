// SPDX-License-Identifier: MIT
/* Watches a branch from an earlier instruction, which is cheaper to probe or can be at all. */
#include <string.h>

#include "plan/branch_placer.h"

#define MAX_PASSED_INSTRUCTIONS 16

/* The instructions that the target depends on, gathered backwards. */
struct slice {
	struct register_steps steps;
	register_set needed;
	bool loads;
};

static bool prepend(struct slice *slice, const struct register_step *step)
{
	struct register_steps *steps = &slice->steps;

	if (steps->count == MAX_REGISTER_STEPS)
		return false;
	memmove(steps->items + 1, steps->items, steps->count++ * sizeof(*step));
	steps->items[0] = *step;
	slice->needed &= ~REGISTER_BIT(step->destination);
	slice->needed |= REGISTER_BIT(step->base) | REGISTER_BIT(step->index);
	slice->loads |= step->load;
	return true;
}

static bool read_step(const struct code *code, const struct instruction *instruction,
		      struct register_step *step)
{
	return arch_read_step(code_bytes(code, instruction->address, instruction->length), step);
}

/* After a fault, a handler may see to it that the branch never runs. */
static bool may_fault(const struct body_instruction *at)
{
	const struct memory_operand *memory = &at->decoded.memory;
	bool in_frame = memory->base == ARCH_STACK_POINTER ||
			(memory->base == ARCH_FRAME_POINTER && depth_is_known(at->frame_depth));

	return memory->size && !in_frame && !arch_data_address(&at->decoded);
}

static bool take_in(const struct code *code, const struct body_instruction *at, struct slice *slice)
{
	const struct instruction *decoded = &at->decoded;
	register_set changed = decoded->written & slice->needed;
	bool writes = decoded->memory.written || decoded->operation == OPERATION_PUSH;
	struct register_step step;

	if (decoded->slow || decoded->implausible || (writes && slice->loads) ||
	    (decoded->probe == PROBE_FORBIDDEN && decoded->operation != OPERATION_NOP))
		return false;
	if (!changed)
		return !may_fault(at);
	if (changed == REGISTER_BIT(ARCH_STACK_POINTER) &&
	    decoded->stack_effect == STACK_ADJUSTED) {
		step = (struct register_step){ .destination = STEP_STACK_POINTER,
					       .base = STEP_STACK_POINTER,
					       .index = STEP_ZERO,
					       .displacement = decoded->stack_change,
					       .bytes = ARCH_WORD_BYTES };
		return !may_fault(at) && prepend(slice, &step);
	}
	return read_step(code, decoded, &step) && prepend(slice, &step);
}

/* A table that could not be read may lead to any instruction with the jump's frame. */
static bool may_be_reached_unseen(const struct body *body, const struct body_instruction *branch)
{
	vec_for_each(other, &body->instructions)
		if (other != branch && other->departure == DEPARTURE_UNKNOWN &&
		    (other->depth == branch->depth || !depth_is_known(other->depth) ||
		     !depth_is_known(branch->depth)))
			return true;
	return false;
}

/* Sets `*previous` to the only way to `at`, or to NULL. */
static int find_previous(const struct branch_placer *placer, const struct body_instruction *at,
			 const struct body_instruction **previous)
{
	const struct body *body = &placer->placer.body;
	int status;

	*previous = NULL;
	if (at == body->instructions.items || at->decoded.address == body->entry ||
	    at->decoded.address == placer->entry_site ||
	    instruction_end(&at[-1].decoded) != at->decoded.address)
		return 0;
	status = placer_has_other_way_in(&placer->placer, at - 1, at);
	if (!status)
		*previous = at - 1;
	return status < 0 ? status : 0;
}

int foresee_branch(const struct branch_placer *placer, const struct body_instruction *branch,
		   bool may_step, const struct body_instruction **at, struct register_steps *steps)
{
	const struct code *code = placer->placer.code;
	/* The stack pointer at a way out tells which call it ends. */
	struct slice slice = { .needed = branch->decoded.pushes_return
						 ? 0
						 : REGISTER_BIT(ARCH_STACK_POINTER) };
	const struct body_instruction *here = branch;
	struct register_step step;
	bool found = false;

	if (!read_step(code, &branch->decoded, &step) || !prepend(&slice, &step) ||
	    may_be_reached_unseen(&placer->placer.body, branch))
		return 0;
	for (int passed = 0; passed < MAX_PASSED_INSTRUCTIONS; passed++) {
		bool is_jump, is_emulated;

		if (find_previous(placer, here, &here))
			return -ENOMEM;
		if (!here)
			break;
		is_jump =
			here->decoded.flow == FLOW_JUMP && here->decoded.condition < BRANCH_ALWAYS;
		is_emulated = here->decoded.probe == PROBE_EMULATED;
		if (!is_jump && (here->decoded.flow != FLOW_NEXT || !take_in(code, here, &slice)))
			break;
		if (is_emulated || (may_step && !found && here->decoded.probe == PROBE_STEPPED)) {
			*at = here;
			*steps = slice.steps;
			found = true;
		}
		if (is_emulated || is_jump)
			break;
	}
	return found;
}
