// SPDX-License-Identifier: MIT
#include <Zydis/Zydis.h>

#include "arch/arch.h"
#include "arch/probe_cost.h"

enum {
	CONDITION_BELOW = 2,
	CONDITION_BELOW_OR_EQUAL = 6,
};

struct decoding {
	ZydisDecodedInstruction raw;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static uint8_t register_number(ZydisRegister name)
{
	ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);

	if (whole < ZYDIS_REGISTER_RAX || whole > ZYDIS_REGISTER_R15)
		return BRANCH_NO_REGISTER;
	return whole - ZYDIS_REGISTER_RAX;
}

static uint8_t operand_register(const struct decoding *decoding, size_t index)
{
	const ZydisDecodedOperand *operand = &decoding->operands[index];

	if (index >= decoding->raw.operand_count_visible ||
	    operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
		return BRANCH_NO_REGISTER;
	return register_number(operand->reg.value);
}

static bool operand_is(const struct decoding *decoding, size_t index, ZydisOperandType type)
{
	return index < decoding->raw.operand_count_visible &&
	       decoding->operands[index].type == type;
}

static void read_memory_operand(const ZydisDecodedOperand *operand, struct instruction *instruction)
{
	instruction->memory = (struct memory_operand){
		.present = true,
		.displacement = operand->mem.disp.value,
		.size = operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN ? 0 : operand->size / 8,
		.base = register_number(operand->mem.base),
		.index = register_number(operand->mem.index),
		.scale = operand->mem.scale,
		.read = operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ,
		.written = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE,
		.thread_local = operand->mem.segment == ZYDIS_REGISTER_FS ||
				operand->mem.segment == ZYDIS_REGISTER_GS,
	};
	if (operand->mem.base == ZYDIS_REGISTER_RIP)
		instruction->memory.displacement =
			(int64_t)(instruction_end(instruction) + operand->mem.disp.value);
}

static void read_operands(const struct decoding *decoding, struct instruction *instruction)
{
	/* The memory operand of a long nop is only padding. */
	if (decoding->raw.mnemonic == ZYDIS_MNEMONIC_NOP)
		return;
	for (size_t i = 0; i < decoding->raw.operand_count; i++) {
		const ZydisDecodedOperand *operand = &decoding->operands[i];

		if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
		    (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			instruction->written |= REGISTER_BIT(register_number(operand->reg.value));
		else if (operand_is(decoding, i, ZYDIS_OPERAND_TYPE_MEMORY))
			read_memory_operand(operand, instruction);
		else if (operand_is(decoding, i, ZYDIS_OPERAND_TYPE_IMMEDIATE))
			instruction->immediate = operand->imm.value.s;
	}
	instruction->destination = operand_register(decoding, 0);
	instruction->source = operand_register(decoding, 1);
}

static enum value_operation move_operation(const struct decoding *decoding,
					   const struct instruction *instruction,
					   enum value_operation load)
{
	if (operand_is(decoding, 0, ZYDIS_OPERAND_TYPE_MEMORY))
		return OPERATION_STORE;
	/* A write to a narrow register keeps the rest of it. */
	if (instruction->destination == BRANCH_NO_REGISTER || decoding->operands[0].size < 32)
		return OPERATION_OTHER;
	if (instruction->memory.present)
		return load;
	if (operand_is(decoding, 1, ZYDIS_OPERAND_TYPE_IMMEDIATE))
		return OPERATION_CONSTANT;
	return instruction->source == BRANCH_NO_REGISTER ? OPERATION_OTHER : OPERATION_COPY;
}

static enum value_operation arithmetic_operation(const struct decoding *decoding,
						 struct instruction *instruction)
{
	bool with_immediate = operand_is(decoding, 1, ZYDIS_OPERAND_TYPE_IMMEDIATE);

	if (decoding->raw.mnemonic == ZYDIS_MNEMONIC_CMP && with_immediate) {
		if (decoding->operands[0].size < 64)
			instruction->immediate &= (1LL << decoding->operands[0].size) - 1;
		return OPERATION_COMPARE;
	}
	if (instruction->memory.present || instruction->destination == BRANCH_NO_REGISTER)
		return OPERATION_OTHER;
	switch (decoding->raw.mnemonic) {
	case ZYDIS_MNEMONIC_ADD:
		return OPERATION_ADD;
	case ZYDIS_MNEMONIC_SUB:
		instruction->immediate = -instruction->immediate;
		return with_immediate ? OPERATION_ADD : OPERATION_OTHER;
	case ZYDIS_MNEMONIC_AND:
		return with_immediate ? OPERATION_MASK : OPERATION_OTHER;
	case ZYDIS_MNEMONIC_XOR:
		return instruction->destination == instruction->source &&
				       decoding->operands[0].size >= 32
			       ? OPERATION_CONSTANT
			       : OPERATION_OTHER;
	default:
		return OPERATION_OTHER;
	}
}

static enum value_operation read_operation(const struct decoding *decoding,
					   struct instruction *instruction)
{
	switch (decoding->raw.mnemonic) {
	case ZYDIS_MNEMONIC_NOP:
	case ZYDIS_MNEMONIC_ENDBR64:
		return OPERATION_NOP;
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_MOVZX:
		return move_operation(decoding, instruction, OPERATION_LOAD);
	case ZYDIS_MNEMONIC_MOVSX:
	case ZYDIS_MNEMONIC_MOVSXD:
		return move_operation(decoding, instruction, OPERATION_LOAD_SIGNED);
	case ZYDIS_MNEMONIC_CDQE:
		instruction->destination = instruction->source = ARCH_RESULT_REGISTER;
		return OPERATION_COPY;
	case ZYDIS_MNEMONIC_LEA:
		return OPERATION_ADDRESS;
	case ZYDIS_MNEMONIC_PUSH:
		instruction->source = instruction->destination;
		instruction->destination = BRANCH_NO_REGISTER;
		return OPERATION_PUSH;
	case ZYDIS_MNEMONIC_POP:
		return OPERATION_POP;
	case ZYDIS_MNEMONIC_SYSCALL:
		instruction->written |= REGISTER_BIT(ARCH_RESULT_REGISTER);
		return OPERATION_SYSTEM_CALL;
	default:
		if (decoding->raw.meta.category == ZYDIS_CATEGORY_CMOV)
			return OPERATION_SELECT;
		return arithmetic_operation(decoding, instruction);
	}
}

static struct branch_target indirect_target(const struct decoding *decoding,
					    const struct instruction *instruction)
{
	const struct memory_operand *memory = &instruction->memory;
	struct branch_target target = { .base = instruction->destination,
					.index = BRANCH_NO_REGISTER };

	if (!memory->present)
		return target;
	target = (struct branch_target){ .base = memory->base,
					 .index = memory->index,
					 .scale = memory->scale,
					 .load = true,
					 .displacement = memory->displacement };
	if (decoding->operands[0].mem.base == ZYDIS_REGISTER_RIP) {
		target.base = BRANCH_OWN_ADDRESS;
		target.displacement = (int64_t)(memory->displacement - instruction->address);
	}
	return target;
}

static uint8_t jump_condition(const ZydisDecodedInstruction *raw)
{
	uint8_t row = raw->opcode >> 4;

	if (raw->mnemonic == ZYDIS_MNEMONIC_JMP)
		return BRANCH_ALWAYS;
	return row == 7 || row == 8 ? raw->opcode & 15 : ARCH_CONDITION_UNKNOWN;
}

static enum flow read_flow(const struct decoding *decoding, struct instruction *instruction)
{
	const ZydisDecodedInstruction *raw = &decoding->raw;
	bool is_call = raw->mnemonic == ZYDIS_MNEMONIC_CALL;

	if (raw->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR)
		return FLOW_FAR;
	if (raw->raw.imm[0].is_relative) {
		instruction->target = instruction_end(instruction) + raw->raw.imm[0].value.s;
		instruction->immediate = 0;
		if (is_call)
			return FLOW_CALL;
		instruction->condition = jump_condition(raw);
		return FLOW_JUMP;
	}
	switch (raw->mnemonic) {
	case ZYDIS_MNEMONIC_CALL:
	case ZYDIS_MNEMONIC_JMP:
		instruction->indirect = indirect_target(decoding, instruction);
		instruction->destination = BRANCH_NO_REGISTER;
		return is_call ? FLOW_INDIRECT_CALL : FLOW_INDIRECT_JUMP;
	case ZYDIS_MNEMONIC_RET:
		return FLOW_RETURN;
	case ZYDIS_MNEMONIC_IRET:
	case ZYDIS_MNEMONIC_IRETD:
	case ZYDIS_MNEMONIC_IRETQ:
		return FLOW_FAR;
	case ZYDIS_MNEMONIC_UD0:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
	case ZYDIS_MNEMONIC_HLT:
	case ZYDIS_MNEMONIC_INT3:
		return FLOW_STOP;
	default:
		return FLOW_NEXT;
	}
}

static enum stack_effect explicit_stack_effect(const struct decoding *decoding,
					       struct instruction *instruction)
{
	const struct memory_operand *memory = &instruction->memory;

	switch (instruction->operation) {
	case OPERATION_ADD:
		if (instruction->source != BRANCH_NO_REGISTER)
			return STACK_RAISED;
		instruction->stack_change = (int32_t)instruction->immediate;
		return STACK_ADJUSTED;
	case OPERATION_MASK:
		return STACK_ALIGNED;
	case OPERATION_COPY:
		return STACK_FROM_REGISTER;
	case OPERATION_ADDRESS:
		if (memory->index != BRANCH_NO_REGISTER || memory->base == BRANCH_NO_REGISTER)
			return STACK_LOADED;
		instruction->stack_change = (int32_t)memory->displacement;
		if (memory->base == ARCH_STACK_POINTER)
			return STACK_ADJUSTED;
		instruction->source = memory->base;
		return STACK_FROM_REGISTER;
	default:
		return decoding->raw.mnemonic == ZYDIS_MNEMONIC_SUB ? STACK_LOWERED : STACK_LOADED;
	}
}

static enum stack_effect read_stack_effect(const struct decoding *decoding,
					   struct instruction *instruction)
{
	const ZydisDecodedInstruction *raw = &decoding->raw;

	if (!(instruction->written & REGISTER_BIT(ARCH_STACK_POINTER)) ||
	    instruction->flow != FLOW_NEXT)
		return STACK_KEPT;
	if (instruction->destination == ARCH_STACK_POINTER)
		return explicit_stack_effect(decoding, instruction);
	if (raw->meta.category == ZYDIS_CATEGORY_PUSH || raw->meta.category == ZYDIS_CATEGORY_POP) {
		instruction->stack_change = raw->operand_width / 8;
		if (raw->meta.category == ZYDIS_CATEGORY_PUSH)
			instruction->stack_change = -instruction->stack_change;
		return STACK_ADJUSTED;
	}
	if (raw->mnemonic == ZYDIS_MNEMONIC_LEAVE) {
		instruction->source = ARCH_FRAME_POINTER;
		instruction->stack_change = ARCH_WORD_BYTES;
		return STACK_FROM_REGISTER;
	}
	if (raw->mnemonic == ZYDIS_MNEMONIC_ENTER)
		return STACK_LOWERED;
	return instruction->operation == OPERATION_SYSTEM_CALL ? STACK_KEPT : STACK_LOADED;
}

static bool is_slow(const ZydisDecodedInstruction *raw)
{
	switch (raw->mnemonic) {
	case ZYDIS_MNEMONIC_DIV:
	case ZYDIS_MNEMONIC_IDIV:
	case ZYDIS_MNEMONIC_CPUID:
	case ZYDIS_MNEMONIC_PAUSE:
	case ZYDIS_MNEMONIC_MFENCE:
	case ZYDIS_MNEMONIC_LFENCE:
	case ZYDIS_MNEMONIC_SFENCE:
		return true;
	default:
		break;
	}
	switch (raw->meta.category) {
	case ZYDIS_CATEGORY_SYSCALL:
	case ZYDIS_CATEGORY_SYSTEM:
	case ZYDIS_CATEGORY_INTERRUPT:
	case ZYDIS_CATEGORY_STRINGOP:
	case ZYDIS_CATEGORY_X87_ALU:
	case ZYDIS_CATEGORY_XSAVE:
	case ZYDIS_CATEGORY_XSAVEOPT:
	case ZYDIS_CATEGORY_RDRAND:
	case ZYDIS_CATEGORY_RDSEED:
	case ZYDIS_CATEGORY_WAITPKG:
		return true;
	default:
		return false;
	}
}

/* Floating-point arithmetic is left out, as it traps in a program that asks for that. */
static bool only_computes(const ZydisDecodedInstruction *raw)
{
	switch (raw->meta.category) {
	case ZYDIS_CATEGORY_BINARY:
	case ZYDIS_CATEGORY_CONVERT:
	case ZYDIS_CATEGORY_POP:
		return (raw->meta.isa_ext == ZYDIS_ISA_EXT_BASE ||
			raw->meta.isa_ext == ZYDIS_ISA_EXT_LONGMODE) &&
		       !is_slow(raw) && raw->mnemonic != ZYDIS_MNEMONIC_POPFQ &&
		       raw->mnemonic != ZYDIS_MNEMONIC_POPF &&
		       !(raw->attributes & ZYDIS_ATTRIB_IS_PRIVILEGED);
	case ZYDIS_CATEGORY_DATAXFER:
		return !(raw->attributes & ZYDIS_ATTRIB_IS_PRIVILEGED) &&
		       raw->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY &&
		       raw->mnemonic != ZYDIS_MNEMONIC_MASKMOVDQU &&
		       raw->mnemonic != ZYDIS_MNEMONIC_MASKMOVQ;
	case ZYDIS_CATEGORY_CMOV:
	case ZYDIS_CATEGORY_LOGICAL:
	case ZYDIS_CATEGORY_LOGICAL_FP:
	case ZYDIS_CATEGORY_NOP:
	case ZYDIS_CATEGORY_ROTATE:
	case ZYDIS_CATEGORY_SETCC:
	case ZYDIS_CATEGORY_SHIFT:
	case ZYDIS_CATEGORY_WIDENOP:
		return true;
	default:
		return raw->mnemonic == ZYDIS_MNEMONIC_LEA ||
		       raw->mnemonic == ZYDIS_MNEMONIC_LEAVE ||
		       raw->mnemonic == ZYDIS_MNEMONIC_VZEROUPPER ||
		       raw->mnemonic == ZYDIS_MNEMONIC_ENDBR64;
	}
}

static bool is_implausible(const ZydisDecodedInstruction *raw, const uint8_t *bytes, enum flow flow)
{
	if (flow == FLOW_STOP)
		return false;
	return flow == FLOW_FAR || (raw->attributes & ZYDIS_ATTRIB_IS_PRIVILEGED) ||
	       raw->meta.category == ZYDIS_CATEGORY_IO ||
	       raw->meta.category == ZYDIS_CATEGORY_IOSTRINGOP ||
	       (raw->length == 2 && !bytes[0] && !bytes[1]);
}

bool arch_decode(struct code_span code, struct instruction *instruction)
{
	struct decoding decoding;
	ZydisDecoder decoder;

	if (!code.size)
		return false;
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code.bytes, code.size, &decoding.raw,
						 decoding.operands)))
		return false;
	*instruction = (struct instruction){
		.address = code.address,
		.length = decoding.raw.length,
		.condition = BRANCH_ALWAYS,
		.destination = BRANCH_NO_REGISTER,
		.source = BRANCH_NO_REGISTER,
		.memory = { .base = BRANCH_NO_REGISTER, .index = BRANCH_NO_REGISTER },
		.slow = is_slow(&decoding.raw),
		.only_computes = only_computes(&decoding.raw),
	};
	read_operands(&decoding, instruction);
	instruction->operation = read_operation(&decoding, instruction);
	instruction->flow = read_flow(&decoding, instruction);
	instruction->stack_effect = read_stack_effect(&decoding, instruction);
	instruction->implausible = is_implausible(&decoding.raw, code.bytes, instruction->flow);
	instruction->pushes_return = decoding.raw.mnemonic == ZYDIS_MNEMONIC_CALL;
	judge_probe_cost(&decoding.raw, instruction);
	return true;
}

bool arch_decode_covering(struct code_span code, uint64_t address, struct instruction *instruction)
{
	ZydisDecodedInstruction raw;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
	while (code.size && ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, code.bytes,
								       code.size, &raw))) {
		if (code.address + raw.length > address)
			return arch_decode(code, instruction);
		code_span_advance(&code, raw.length);
	}
	return false;
}

uint64_t arch_data_address(const struct instruction *instruction)
{
	const struct memory_operand *memory = &instruction->memory;

	if (!memory->present || memory->thread_local || memory->base != BRANCH_NO_REGISTER ||
	    memory->index != BRANCH_NO_REGISTER)
		return 0;
	return memory->displacement;
}

uint8_t arch_opposite_condition(uint8_t condition)
{
	return condition ^ 1;
}

uint64_t arch_values_in_bound(uint8_t condition, bool taken, uint64_t limit)
{
	uint8_t holds = taken ? condition : arch_opposite_condition(condition);

	if (holds == CONDITION_BELOW)
		return limit;
	return holds == CONDITION_BELOW_OR_EQUAL ? limit + 1 : 0;
}
