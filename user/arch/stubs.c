// SPDX-License-Identifier: MIT
/* Short, fixed sequences that linkers, compilers and C libraries emit. */
#include "arch/arch.h"

#define REGISTER_R11 11
#define SYSTEM_CALL_SIGNAL_RETURN 15
#define LONGEST_SPECULATION_TRAP 16

static bool take_instruction(struct code_span *code, struct instruction *instruction)
{
	if (!arch_decode(*code, instruction))
		return false;
	code_span_advance(code, instruction->length);
	return true;
}

static bool take_past_nop(struct code_span *code, struct instruction *instruction)
{
	if (!take_instruction(code, instruction))
		return false;
	return instruction->operation != OPERATION_NOP || take_instruction(code, instruction);
}

bool arch_read_plt_stub(struct code_span code, uint64_t *slot)
{
	struct instruction next;

	if (!take_past_nop(&code, &next))
		return false;
	/* lld's retpoline stubs load r11 and branch to a thunk. */
	if (next.operation == OPERATION_LOAD && next.destination == REGISTER_R11) {
		*slot = arch_data_address(&next);
		return *slot && take_instruction(&code, &next) && next.condition == BRANCH_ALWAYS &&
		       (next.flow == FLOW_CALL || next.flow == FLOW_JUMP);
	}
	/* mold passes the relocation's index in r11. */
	if (next.operation == OPERATION_CONSTANT && next.destination == REGISTER_R11 &&
	    !take_instruction(&code, &next))
		return false;
	if (next.flow != FLOW_INDIRECT_JUMP)
		return false;
	*slot = arch_data_address(&next);
	return *slot;
}

/* A thunk calls over a loop that catches speculation: pause, lfence, and a jump back. */
static bool skip_speculation_trap(struct code_span *code, uint64_t end)
{
	uint64_t start = code->address;
	struct instruction next;
	bool loops = false;

	if (end <= start || end - start > 2 * LONGEST_SPECULATION_TRAP)
		return false;
	while (code->address < end && take_instruction(code, &next)) {
		if (next.flow == FLOW_JUMP && next.target == start)
			loops = true;
		else if (!next.slow && next.operation != OPERATION_NOP && next.flow != FLOW_STOP)
			return false;
	}
	return loops && code->address == end;
}

bool arch_read_thunk(struct code_span code, struct instruction *meaning)
{
	struct instruction call, change, last;

	/* Most code is ruled out by its first byte, which is far cheaper than decoding. */
	if (!code.size || code.bytes[0] != 0xe8 || !take_instruction(&code, &call) ||
	    !skip_speculation_trap(&code, call.target) || !take_instruction(&code, &change) ||
	    !take_instruction(&code, &last) || last.flow != FLOW_RETURN)
		return false;
	if (change.stack_effect == STACK_ADJUSTED && change.stack_change == ARCH_WORD_BYTES) {
		meaning->flow = FLOW_RETURN;
		return true;
	}
	if (change.operation != OPERATION_STORE || change.source == BRANCH_NO_REGISTER ||
	    change.memory.base != ARCH_STACK_POINTER || change.memory.displacement)
		return false;
	meaning->flow = FLOW_INDIRECT_JUMP;
	meaning->indirect =
		(struct branch_target){ .base = change.source, .index = BRANCH_NO_REGISTER };
	return true;
}

bool arch_is_signal_return(struct code_span code)
{
	struct instruction number, call;

	return take_past_nop(&code, &number) && number.operation == OPERATION_CONSTANT &&
	       number.destination == ARCH_RESULT_REGISTER &&
	       number.immediate == SYSTEM_CALL_SIGNAL_RETURN && take_instruction(&code, &call) &&
	       call.operation == OPERATION_SYSTEM_CALL;
}
