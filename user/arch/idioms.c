// SPDX-License-Identifier: MIT
#include "arch/idioms.h"

#include <string.h>

#define POINTER_GUARD_OFFSET 0x30

#define PREFIX_FS 0x64
#define REX_W 0x48
#define REX_R 0x04
#define OPCODE_ADD 0x01
#define MODRM_WITHOUT_SOURCE 0xc7
#define MODRM_TO_RSP 0xc4
#define MODRM_TO_RBP 0xc5
#define ADD_LENGTH 3

static bool are_shift(const uint8_t *first, const uint8_t *second)
{
	uint8_t destination = first[2] & MODRM_WITHOUT_SOURCE;

	return (first[0] & ~REX_R) == REX_W && second[0] == first[0] && second[1] == OPCODE_ADD &&
	       (destination == MODRM_TO_RSP || destination == MODRM_TO_RBP) &&
	       (first[2] ^ second[2]) == (MODRM_TO_RSP ^ MODRM_TO_RBP);
}

bool arch_has_stack_shift(struct code_span code)
{
	for (size_t at = 0; at + ADD_LENGTH + ADD_LENGTH <= code.size; at++)
		if (code.bytes[at + 1] == OPCODE_ADD &&
		    are_shift(code.bytes + at, code.bytes + at + ADD_LENGTH))
			return true;
	return false;
}

bool arch_has_signal_stack_call(struct code_span code)
{
	static const uint8_t mov_131_syscall[] = { 0xb8, 0x83, 0, 0, 0, 0x0f, 0x05 };

	return memmem(code.bytes, code.size, mov_131_syscall, sizeof(mov_131_syscall));
}

unsigned int arch_dwarf_number(uint8_t number)
{
	static const uint8_t first_eight[] = { 0, 2, 1, 3, 7, 6, 4, 5 };

	return number < sizeof(first_eight) ? first_eight[number] : number;
}

bool arch_reads_pointer_guard(const struct instruction *instruction)
{
	const struct memory_operand *memory = &instruction->memory;

	return memory->present && memory->thread_local && memory->base == BRANCH_NO_REGISTER &&
	       memory->displacement == POINTER_GUARD_OFFSET;
}

bool arch_has_pointer_guard_read(struct code_span code)
{
	/* These follow the fs prefix, REX, an opcode and ModRM. */
	static const uint8_t address[] = { 0x25, POINTER_GUARD_OFFSET, 0, 0, 0 };
	const uint8_t *end = code.bytes + code.size;

	for (const uint8_t *at = code.bytes; (at = memmem(at, end - at, address, sizeof(address)));
	     at++)
		if (at - code.bytes >= 4 && at[-4] == PREFIX_FS)
			return true;
	return false;
}
