// SPDX-License-Identifier: MIT
#include "arch/steps.h"

#include <Zydis/Zydis.h>

#define OPCODE_FIRST_LOOP 0xe0
#define OPCODE_LAST_LOOP 0xe3
#define LARGEST_SHIFT 7 /* whose factor fits a scale */

_Static_assert(STEP_ZERO == BRANCH_NO_REGISTER && STEP_STACK_POINTER == ARCH_STACK_POINTER,
	       "steps number the registers as instructions do");

static bool read_register(ZydisRegister name, uint8_t *number)
{
	ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);

	*number = name == ZYDIS_REGISTER_NONE ? STEP_ZERO : whole - ZYDIS_REGISTER_RAX;
	if (name >= ZYDIS_REGISTER_AH && name <= ZYDIS_REGISTER_BH)
		return false;
	return name == ZYDIS_REGISTER_NONE ||
	       (whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15);
}

/* `end` is the address of the next instruction. */
static bool read_source(const ZydisDecodedOperand *operand, uint64_t end,
			struct register_step *step)
{
	switch (operand->type) {
	case ZYDIS_OPERAND_TYPE_REGISTER:
		step->bytes = operand->size / 8;
		return read_register(operand->reg.value, &step->base);
	case ZYDIS_OPERAND_TYPE_IMMEDIATE:
		step->displacement = operand->imm.value.s;
		if (operand->imm.is_relative) {
			step->base = STEP_BIAS;
			step->displacement += (int64_t)end;
		}
		return true;
	case ZYDIS_OPERAND_TYPE_MEMORY:
		if (operand->mem.segment == ZYDIS_REGISTER_FS ||
		    operand->mem.segment == ZYDIS_REGISTER_GS)
			return false;
		step->load = operand->mem.type != ZYDIS_MEMOP_TYPE_AGEN;
		step->bytes = step->load ? operand->size / 8 : step->bytes;
		step->scale = operand->mem.scale;
		step->displacement = operand->mem.disp.value;
		if (operand->mem.base != ZYDIS_REGISTER_RIP)
			return read_register(operand->mem.base, &step->base) &&
			       read_register(operand->mem.index, &step->index);
		step->base = STEP_BIAS;
		step->displacement += (int64_t)end;
		return true;
	default:
		return false;
	}
}

static bool read_assignment(ZydisMnemonic mnemonic, const ZydisDecodedOperand *operands,
			    uint64_t end, struct register_step *step)
{
	/* A write to a narrower register keeps the rest of it. */
	if (operands[0].type != ZYDIS_OPERAND_TYPE_REGISTER || operands[0].size < 32 ||
	    !read_register(operands[0].reg.value, &step->destination))
		return false;
	step->bytes = operands[0].size / 8;
	switch (mnemonic) {
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_MOVZX:
	case ZYDIS_MNEMONIC_LEA:
		return read_source(&operands[1], end, step);
	case ZYDIS_MNEMONIC_MOVSX:
	case ZYDIS_MNEMONIC_MOVSXD:
	case ZYDIS_MNEMONIC_CDQE:
		step->is_signed = true;
		return operands[0].size == 64 && read_source(&operands[1], end, step);
	case ZYDIS_MNEMONIC_ADD:
		step->index = step->destination;
		step->scale = 1;
		return operands[1].type != ZYDIS_OPERAND_TYPE_MEMORY &&
		       read_source(&operands[1], end, step);
	case ZYDIS_MNEMONIC_SHL:
		if (operands[1].type != ZYDIS_OPERAND_TYPE_IMMEDIATE ||
		    operands[1].imm.value.u > LARGEST_SHIFT)
			return false;
		step->index = step->destination;
		step->scale = 1U << operands[1].imm.value.u;
		return true;
	default:
		return false;
	}
}

bool arch_read_step(struct code_span code, struct register_step *step)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction raw;
	ZydisDecoder decoder;

	*step = (struct register_step){ .destination = STEP_TARGET,
					.base = STEP_ZERO,
					.index = STEP_ZERO,
					.bytes = ARCH_WORD_BYTES };
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (!code.size ||
	    !ZYAN_SUCCESS(
		    ZydisDecoderDecodeFull(&decoder, code.bytes, code.size, &raw, operands)) ||
	    raw.address_width != 64 || !raw.operand_count ||
	    raw.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR)
		return false;
	switch (raw.mnemonic) {
	case ZYDIS_MNEMONIC_RET:
		step->base = STEP_STACK_POINTER;
		step->load = true;
		break;
	case ZYDIS_MNEMONIC_CALL:
	case ZYDIS_MNEMONIC_JMP:
		if (!read_source(&operands[0], code.address + raw.length, step))
			return false;
		break;
	default:
		return read_assignment(raw.mnemonic, operands, code.address + raw.length, step);
	}
	/* Intel and AMD disagree on what this prefix does to a branch. */
	return !(raw.attributes & ZYDIS_ATTRIB_HAS_OPERANDSIZE);
}

uint8_t arch_counter_condition(struct code_span code)
{
	if (!code.size || code.bytes[0] < OPCODE_FIRST_LOOP || code.bytes[0] > OPCODE_LAST_LOOP)
		return ARCH_CONDITION_UNKNOWN;
	return BRANCH_LOOP_IF_NOT_ZERO + code.bytes[0] - OPCODE_FIRST_LOOP;
}
