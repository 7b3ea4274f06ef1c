// SPDX-License-Identifier: MIT
#include "plan/epilogue.h"

#include "arch/steps.h"

/* What the registers hold, in terms of those before the epilogue's first instruction. */
struct registers {
	struct register_step of[ARCH_REGISTER_COUNT];
	register_set known;
};

static bool is_in_frame(const struct body_instruction *at)
{
	const struct memory_operand *memory = &at->decoded.memory;
	int32_t depth = memory->base == ARCH_STACK_POINTER ? at->depth : at->frame_depth;

	return (memory->base == ARCH_STACK_POINTER || memory->base == ARCH_FRAME_POINTER) &&
	       memory->index == BRANCH_NO_REGISTER && !memory->thread_local &&
	       depth_is_known(depth) && memory->displacement + memory->size <= depth;
}

bool epilogue_may_hold(const struct body_instruction *at)
{
	const struct instruction *decoded = &at->decoded;

	if (decoded->flow != FLOW_NEXT || !decoded->only_computes)
		return false;
	if (decoded->memory.written || (decoded->memory.size && !is_in_frame(at)))
		return false;
	return decoded->stack_effect == STACK_KEPT || decoded->stack_effect == STACK_ADJUSTED ||
	       decoded->stack_effect == STACK_FROM_REGISTER;
}

static struct register_step copy_of(uint8_t number)
{
	return (struct register_step){ .base = number,
				       .index = STEP_ZERO,
				       .bytes = ARCH_WORD_BYTES };
}

/* Whether it is one of the first registers plus a constant. */
static bool is_offset(const struct registers *registers, uint8_t number)
{
	const struct register_step *value = &registers->of[number];

	return (registers->known & REGISTER_BIT(number)) && value->index == STEP_ZERO &&
	       !value->load && value->bytes == ARCH_WORD_BYTES;
}

static bool substitute(const struct registers *before, __u8 *number, uint8_t scale,
		       struct register_step *step)
{
	if (*number == STEP_ZERO)
		return true;
	if (*number >= ARCH_REGISTER_COUNT || !is_offset(before, *number))
		return false;
	step->displacement = (int64_t)((uint64_t)step->displacement +
				       (uint64_t)before->of[*number].displacement * scale);
	*number = before->of[*number].base;
	return true;
}

static void assign(struct registers *after, const struct registers *before, uint8_t number,
		   struct register_step step)
{
	if (number >= ARCH_REGISTER_COUNT)
		return;
	after->known &= ~REGISTER_BIT(number);
	if (!substitute(before, &step.base, 1, &step) ||
	    !substitute(before, &step.index, step.scale, &step))
		return;
	after->of[number] = step;
	after->known |= REGISTER_BIT(number);
}

static void run(struct registers *registers, const struct code *code,
		const struct instruction *decoded)
{
	const struct registers before = *registers;
	bool from_register = decoded->stack_effect == STACK_FROM_REGISTER;
	struct register_step stack = copy_of(from_register ? decoded->source : ARCH_STACK_POINTER);
	struct register_step step = stack;

	registers->known &= ~decoded->written;
	step.load = true;
	if (from_register && decoded->destination == BRANCH_NO_REGISTER) /* leave */
		assign(registers, &before, ARCH_FRAME_POINTER, step);
	else if (decoded->operation == OPERATION_POP && decoded->stack_change == ARCH_WORD_BYTES)
		assign(registers, &before, decoded->destination, step);
	else if (decoded->operation == OPERATION_CONSTANT && !decoded->immediate)
		assign(registers, &before, decoded->destination, copy_of(STEP_ZERO));
	else if (arch_read_step(code_bytes(code, decoded->address, decoded->length), &step))
		assign(registers, &before, step.destination, step);
	stack.displacement = decoded->stack_change;
	if (decoded->stack_effect != STACK_KEPT)
		assign(registers, &before, ARCH_STACK_POINTER, stack);
}

/* Each must be left alone, or loaded from just below the slot. */
static bool find_saved_registers(const struct registers *registers, struct epilogue *epilogue)
{
	__u8 *place = epilogue->saved_at;

	for (unsigned int left = ARCH_CALLEE_SAVED; left; left &= left - 1, place++) {
		uint8_t number = __builtin_ctz(left);
		const struct register_step *value = &registers->of[number];
		uint64_t below = (uint64_t)epilogue->slot_offset - (uint64_t)value->displacement;

		if (is_offset(registers, number) && value->base == number && !value->displacement)
			continue;
		if (!(registers->known & REGISTER_BIT(number)) || !value->load ||
		    value->bytes != ARCH_WORD_BYTES || value->base != epilogue->slot_base ||
		    value->index != STEP_ZERO || !below || below > UINT8_MAX)
			return false;
		*place = below;
	}
	return true;
}

bool epilogue_read(const struct code *code, const struct body_instruction *first, bool on_goroutine,
		   struct epilogue *epilogue)
{
	struct registers registers = { .known = UINT16_MAX };
	const struct register_step *slot = &registers.of[ARCH_STACK_POINTER];
	register_set written = 0;

	for (uint8_t number = 0; number < ARCH_REGISTER_COUNT; number++)
		registers.of[number] = copy_of(number);
	for (; first->decoded.flow != FLOW_RETURN; first++) {
		run(&registers, code, &first->decoded);
		written |= first->decoded.written;
	}
	*epilogue = (struct epilogue){ .result = registers.of[ARCH_RESULT_REGISTER],
				       .slot_offset = (int32_t)slot->displacement,
				       .slot_base = slot->base };
	if (!is_offset(&registers, ARCH_STACK_POINTER) ||
	    slot->displacement != epilogue->slot_offset)
		return false;
	/* A probe's read of memory can fail, where the program's own would wait for the page. */
	if (!(registers.known & REGISTER_BIT(ARCH_RESULT_REGISTER)) || epilogue->result.load)
		return false;
	if (on_goroutine)
		return !(written & REGISTER_BIT(ARCH_GOROUTINE_REGISTER));
	return find_saved_registers(&registers, epilogue);
}
