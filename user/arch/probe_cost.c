// SPDX-License-Identifier: MIT
/*
 * What the kernel's arch/x86/kernel/uprobes.c does with an instruction, in every version from 5.15.
 */
#include "arch/probe_cost.h"

#include <string.h>

#define OPCODE_NOP 0x90
#define PREFIX_REX 0x40
#define PREFIX_HIGH_REGISTER 0x41
#define SHORTEST_REWRITTEN_NOP 5

static bool has_prefix(const ZydisDecodedInstruction *raw, uint8_t prefix)
{
	for (size_t i = 0; i < raw->raw.prefix_count; i++)
		if (raw->raw.prefixes[i].value == prefix)
			return true;
	return false;
}

/* The CPU ignores such a REX, but the kernel takes the prefix after it for the opcode. */
static bool has_misplaced_rex(const ZydisDecodedInstruction *raw)
{
	for (size_t i = 0; i + 1 < raw->raw.prefix_count; i++)
		if ((raw->raw.prefixes[i].value & 0xf0) == PREFIX_REX)
			return true;
	return false;
}

static bool has_plain_opcode(const ZydisDecodedInstruction *raw, uint8_t first, uint8_t last)
{
	return raw->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT && raw->opcode >= first &&
	       raw->opcode <= last;
}

/* The valid opcodes that the kernel's tables of good instructions leave out. */
static bool has_unsupported_opcode(const ZydisDecodedInstruction *raw)
{
	static const uint8_t one_byte[] = { 0x6c, 0x6d, 0x6e, 0x6f, 0xcc, 0xcd, 0xcf,
					    0xe4, 0xe5, 0xe6, 0xe7, 0xec, 0xed, 0xee,
					    0xef, 0xf1, 0xf4, 0xfa, 0xfb };
	static const uint8_t two_byte[] = { 0x00, 0x01, 0x05, 0x06, 0x07, 0x08, 0x09, 0x0b,
					    0x30, 0x34, 0x35, 0x37, 0x78, 0x79, 0xae };

	if (raw->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT)
		return memchr(one_byte, raw->opcode, sizeof(one_byte));
	return raw->opcode_map == ZYDIS_OPCODE_MAP_0F &&
	       memchr(two_byte, raw->opcode, sizeof(two_byte));
}

/* These see or change the trap flag, take a trap for each turn, or hold the trap back. */
static bool steps_badly(const ZydisDecodedInstruction *raw)
{
	switch (raw->mnemonic) {
	case ZYDIS_MNEMONIC_PUSHF:
	case ZYDIS_MNEMONIC_PUSHFQ:
	case ZYDIS_MNEMONIC_POPF:
	case ZYDIS_MNEMONIC_POPFQ:
	case ZYDIS_MNEMONIC_XBEGIN:
	case ZYDIS_MNEMONIC_XABORT:
	case ZYDIS_MNEMONIC_LSS:
	/* A hypervisor that emulates these may forget the trap. */
	case ZYDIS_MNEMONIC_CPUID:
	case ZYDIS_MNEMONIC_RDTSC:
	case ZYDIS_MNEMONIC_RDPMC:
		return true;
	default:
		return raw->meta.category == ZYDIS_CATEGORY_STRINGOP ||
		       has_plain_opcode(raw, 0x8e, 0x8e); /* a move to a segment register */
	}
}

static const char *forbidden_prefix(const ZydisDecodedInstruction *raw, enum flow flow)
{
	if (has_prefix(raw, 0xf0))
		return "an instruction with a lock prefix";
	if (has_prefix(raw, 0x26) || has_prefix(raw, 0x2e) || has_prefix(raw, 0x36) ||
	    has_prefix(raw, 0x3e))
		return "an instruction with a notrack or segment prefix";
	if (has_prefix(raw, 0x66) && flow != FLOW_NEXT)
		return "a branch with an operand-size prefix";
	if (has_misplaced_rex(raw))
		return "an instruction with a REX prefix out of place";
	/* The kernel takes every opcode 0x90 for a nop, even `xchg r8, rax`, or refuses it. */
	if (has_plain_opcode(raw, OPCODE_NOP, OPCODE_NOP) && raw->length > 1)
		return "a prefixed nop or exchange";
	return NULL;
}

static const char *forbidden_kind(const ZydisDecodedInstruction *raw, enum flow flow)
{
	const char *prefix = forbidden_prefix(raw, flow);

	/* Some kernels accept these, then mistake them for branches or fix them up wrongly. */
	if (raw->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY)
		return "a VEX, EVEX or XOP instruction";
	if (prefix)
		return prefix;
	/* From 6.18 the kernel may turn one into a call, which overwrites the red zone. */
	if (raw->mnemonic == ZYDIS_MNEMONIC_NOP && raw->length >= SHORTEST_REWRITTEN_NOP)
		return "a long nop";
	if (flow == FLOW_STOP || flow == FLOW_FAR || has_unsupported_opcode(raw) ||
	    (raw->attributes & ZYDIS_ATTRIB_IS_PRIVILEGED))
		return "a trap or a system instruction";
	if (steps_badly(raw))
		return "an instruction that is unsafe to single-step";
	return NULL;
}

static bool is_emulated(const ZydisDecodedInstruction *raw, const struct instruction *instruction)
{
	if (has_plain_opcode(raw, 0x50, 0x57))
		return raw->length == 1 ||
		       (raw->length == 2 && has_prefix(raw, PREFIX_HIGH_REGISTER));
	if (instruction->flow == FLOW_JUMP)
		return instruction->condition != ARCH_CONDITION_UNKNOWN;
	return instruction->flow == FLOW_CALL || has_plain_opcode(raw, OPCODE_NOP, OPCODE_NOP);
}

void judge_probe_cost(const ZydisDecodedInstruction *raw, struct instruction *instruction)
{
	instruction->forbidden = forbidden_kind(raw, instruction->flow);
	if (instruction->forbidden)
		instruction->probe = PROBE_FORBIDDEN;
	else
		instruction->probe = is_emulated(raw, instruction) ? PROBE_EMULATED : PROBE_STEPPED;
}
