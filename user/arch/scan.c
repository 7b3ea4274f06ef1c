// SPDX-License-Identifier: MIT
/* Searches by byte pattern, which are some fifty times as fast as decoding. */
#include <string.h>

#include "arch/arch.h"

#define DISPLACEMENT_BYTES 4
#define REX_W 0x48
#define REX_R 0x04
#define REX_B 0x01

static uint8_t modrm_mode(uint8_t modrm)
{
	return modrm >> 6;
}

static uint8_t modrm_register(uint8_t modrm)
{
	return modrm >> 3 & 7;
}

static uint8_t modrm_operand(uint8_t modrm)
{
	return modrm & 7;
}

/* The number of bytes before the displacement, or 0 if these two start no reference. */
static size_t reference_head(const uint8_t *bytes, enum reference_kind *kind)
{
	switch (bytes[0]) {
	case 0xe8:
		*kind = REFERENCE_CALL;
		return 1;
	case 0xe9:
		*kind = REFERENCE_JUMP;
		return 1;
	case 0x0f: /* jcc */
		*kind = REFERENCE_JUMP;
		return (bytes[1] & 0xf0) == 0x80 ? 2 : 0;
	case 0xc7: /* xbegin */
		*kind = REFERENCE_JUMP;
		return bytes[1] == 0xf8 ? 2 : 0;
	case 0x8d:
		*kind = REFERENCE_ADDRESS;
		return (bytes[1] & 0xc7) == 0x05 ? 2 : 0;
	case 0xff:
		*kind = REFERENCE_INDIRECT;
		return bytes[1] == 0x15 || bytes[1] == 0x25 ? 2 : 0;
	default:
		return 0;
	}
}

int arch_scan_references(struct code_span code, uint64_t low, uint64_t high,
			 reference_visitor *visit, void *context)
{
	static const bool may_start[256] = {
		[0xe8] = true, [0xe9] = true, [0x0f] = true,
		[0xc7] = true, [0x8d] = true, [0xff] = true,
	};

	for (size_t at = 0; at + DISPLACEMENT_BYTES < code.size; at++) {
		enum reference_kind kind;
		int32_t displacement;
		uint64_t target;
		size_t head;
		int status;

		if (!may_start[code.bytes[at]])
			continue;
		head = reference_head(code.bytes + at, &kind);
		if (!head || at + head + DISPLACEMENT_BYTES > code.size)
			continue;
		memcpy(&displacement, code.bytes + at + head, sizeof(displacement));
		target = code.address + at + head + DISPLACEMENT_BYTES + displacement;
		if (target < low || target >= high)
			continue;
		status = visit(context, kind, code.address + at, target);
		if (status)
			return status;
	}
	return 0;
}

static bool is_short_jump(uint8_t opcode)
{
	return opcode == 0xeb || (opcode & 0xf0) == 0x70 || (opcode & 0xfc) == 0xe0;
}

int arch_scan_short_jumps(struct code_span code, uint64_t low, uint64_t high,
			  reference_visitor *visit, void *context)
{
	for (size_t at = 0; at + 1 < code.size; at++) {
		uint64_t target = code.address + at + 2 + (int8_t)code.bytes[at + 1];
		int status;

		if (!is_short_jump(code.bytes[at]) || target < low || target >= high)
			continue;
		status = visit(context, REFERENCE_JUMP, code.address + at, target);
		if (status)
			return status;
	}
	return 0;
}

static bool is_stack_or_frame(uint8_t number, bool extended)
{
	return !extended && (number == ARCH_STACK_POINTER || number == ARCH_FRAME_POINTER);
}

/* Whether the address that a lea takes is rsp or rbp plus a constant. */
static bool is_frame_address(uint8_t rex, uint8_t modrm, uint8_t sib)
{
	if (modrm_operand(modrm) == ARCH_STACK_POINTER)
		return sib == 0x24 && rex == REX_W;
	return modrm_mode(modrm) && is_stack_or_frame(modrm_operand(modrm), rex & REX_B);
}

/* Looks at four bytes, of which the first is a REX.W prefix. */
static bool loads_stack_pointer(const uint8_t *bytes)
{
	uint8_t rex = bytes[0], modrm = bytes[2];
	bool direct = modrm_mode(modrm) == 3;
	bool in_register = !(rex & REX_R) && modrm_register(modrm) == ARCH_STACK_POINTER;
	bool in_operand = direct && !(rex & REX_B) && modrm_operand(modrm) == ARCH_STACK_POINTER;

	switch (bytes[1]) {
	case 0x89:
		return in_operand && !is_stack_or_frame(modrm_register(modrm), rex & REX_R);
	case 0x8b:
		return in_register &&
		       !(direct && is_stack_or_frame(modrm_operand(modrm), rex & REX_B));
	case 0x8d:
		return in_register && !is_frame_address(rex, modrm, bytes[3]);
	case 0x87:
		return in_register || in_operand;
	case 0x94: /* xchg with rax */
		return !(rex & REX_B);
	default:
		return false;
	}
}

/* `pop rsp` is one common byte, so it is taken only before another pop, a return or a jump. */
static bool pops_stack_pointer(uint8_t before, const uint8_t *bytes)
{
	const uint8_t *next = bytes[1] == 0x41 ? bytes + 2 : bytes + 1;

	if (before == 0x41) /* pop r12 */
		return false;
	return (next[0] & 0xf8) == 0x58 || next[0] == 0xc3 ||
	       (next[0] == 0xff && (next[1] & 0xf8) == 0xe0);
}

int arch_scan_stack_loads(struct code_span code, candidate_visitor *visit, void *context)
{
	for (size_t at = 0; at < code.size; at++) {
		uint8_t first = code.bytes[at], window[4] = { 0 };
		int status;

		if ((first & 0xf8) != REX_W && first != 0x5c)
			continue;
		if (code.size - at >= sizeof(window))
			memcpy(window, code.bytes + at, sizeof(window));
		else
			memcpy(window, code.bytes + at, code.size - at);
		if (first == 0x5c ? !pops_stack_pointer(at ? code.bytes[at - 1] : 0, window)
				  : !loads_stack_pointer(window))
			continue;
		status = visit(context, code.address + at);
		if (status)
			return status;
	}
	return 0;
}
