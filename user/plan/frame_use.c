// SPDX-License-Identifier: MIT
#include "plan/frame_use.h"

/* For each register, as `depth` is for the stack pointer. Copies last to the end of their block. */
struct depths {
	int64_t of[ARCH_REGISTER_COUNT];
	register_set known;
};

static void set_depth(struct depths *depths, uint8_t number, bool known, int64_t depth)
{
	depths->known &= ~REGISTER_BIT(number);
	if (known && number < ARCH_REGISTER_COUNT) {
		depths->known |= REGISTER_BIT(number);
		depths->of[number] = depth;
	}
}

/* Where the operand lies, in bytes above the return address. */
static bool place_of(const struct depths *depths, const struct memory_operand *memory,
		     int64_t *place)
{
	if (!memory->present || memory->thread_local || memory->index != BRANCH_NO_REGISTER ||
	    !(depths->known & REGISTER_BIT(memory->base)))
		return false;
	*place = memory->displacement - depths->of[memory->base];
	return true;
}

static void follow_copies(struct depths *depths, const struct instruction *instruction)
{
	bool copies = instruction->operation == OPERATION_COPY &&
		      depths->known & REGISTER_BIT(instruction->source);
	int64_t place = copies ? -depths->of[instruction->source] : 0;

	if (instruction->operation == OPERATION_ADDRESS)
		copies = place_of(depths, &instruction->memory, &place);
	depths->known &= ~instruction->written;
	if (instruction->flow != FLOW_NEXT)
		depths->known &= ARCH_CALLEE_SAVED;
	if (copies)
		set_depth(depths, instruction->destination, true, -place);
}

static bool hands_out_frame_pointer(const struct instruction *instruction)
{
	return instruction->source == ARCH_FRAME_POINTER &&
	       (instruction->operation == OPERATION_STORE ||
		(instruction->operation == OPERATION_COPY &&
		 instruction->destination != ARCH_STACK_POINTER));
}

static void check_access(const struct body_instruction *step, const struct depths *depths,
			 struct frame_use *use)
{
	const struct instruction *instruction = &step->decoded;
	const struct memory_operand *memory = &instruction->memory;
	bool has_frame = step->frame_depth == ARCH_WORD_BYTES;
	int64_t place;

	if (has_frame && hands_out_frame_pointer(instruction))
		use->reads_frame_chain = true;
	if (depth_is_known(step->depth) &&
	    step->depth + (instruction->operation == OPERATION_POP ? -ARCH_WORD_BYTES : 0) < 0)
		use->touches_return_address = true;
	if (instruction->operation == OPERATION_NOP || !place_of(depths, memory, &place))
		return;
	if (memory->read || memory->written) {
		use->touches_return_address |= place < ARCH_WORD_BYTES && place + memory->size > 0;
		use->reads_frame_chain |= has_frame && memory->read && place == -ARCH_WORD_BYTES;
	} else if (memory->base == ARCH_FRAME_POINTER && has_frame) {
		use->touches_return_address |= place == 0;
	}
}

static void check_way_out(const struct body_instruction *step, struct frame_use *use)
{
	bool leaves = step->decoded.flow == FLOW_RETURN || step->departure == DEPARTURE_TAIL;

	if (step->depth == DEPTH_SWITCHED && (leaves || step->departure == DEPARTURE_UNKNOWN))
		use->leaves_elsewhere = true;
	if (step->decoded.flow == FLOW_RETURN && depth_is_known(step->depth) && step->depth)
		use->leaves_elsewhere = true;
	if ((leaves && step->depth) ||
	    (!depth_is_known(step->depth) && !depth_is_known(step->frame_depth)))
		use->loses_track = true;
}

/* Until it is first written, the frame pointer is the caller's. */
static bool reads_callers_frame(const struct body *body)
{
	const struct body_instruction *end = body->instructions.items + body->instructions.count;

	for (const struct body_instruction *step = body_at(body, body->entry); step && step < end;
	     step++) {
		const struct instruction *instruction = &step->decoded;

		if (instruction->memory.present && instruction->memory.read &&
		    instruction->memory.base == ARCH_FRAME_POINTER)
			return true;
		if (instruction->operation == OPERATION_COPY &&
		    hands_out_frame_pointer(instruction))
			return true;
		if (instruction->flow != FLOW_NEXT ||
		    instruction->written & REGISTER_BIT(ARCH_FRAME_POINTER))
			break;
	}
	return false;
}

struct frame_use frame_use_of(const struct body *body)
{
	struct frame_use use = { .reads_frame_chain = reads_callers_frame(body) };
	struct depths depths = { 0 };

	vec_for_each(step, &body->instructions) {
		if (step->is_target)
			depths.known = 0;
		set_depth(&depths, ARCH_STACK_POINTER, depth_is_known(step->depth), step->depth);
		set_depth(&depths, ARCH_FRAME_POINTER, depth_is_known(step->frame_depth),
			  step->frame_depth);
		check_access(step, &depths, &use);
		check_way_out(step, &use);
		follow_copies(&depths, &step->decoded);
	}
	return use;
}
