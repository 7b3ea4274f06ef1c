// SPDX-License-Identifier: MIT
#include "arch/convention.h"

#include "arch/branch.h"

enum {
	RAX,
	RDX,
	RCX,
	RBX,
	RSI,
	RDI,
	RBP,
	RSP,
	R8,
	R9,
	R10,
	R11,
	R12,
	R13,
	R14,
	R15
};

static const struct {
	size_t count;
	uint8_t registers[9];
} arguments[] = {
	[CONVENTION_SYSTEM_V] = { 6, { RDI, RSI, RDX, RCX, R8, R9 } },
	[CONVENTION_GO] = { 9, { RAX, RBX, RCX, RDI, RSI, R8, R9, R10, R11 } },
	[CONVENTION_GO_STACK] = { 0 },
};

size_t convention_register_count(enum convention convention)
{
	return arguments[convention].count;
}

int64_t convention_register(enum convention convention, size_t argument)
{
	return arguments[convention].registers[argument];
}

bool convention_passes_in(enum convention convention, int64_t dwarf_register)
{
	for (size_t i = 0; i < arguments[convention].count; i++)
		if (arguments[convention].registers[i] == dwarf_register)
			return true;
	return false;
}

uint8_t general_register(int64_t dwarf_register)
{
	static const uint8_t encodings[] = {
		[RAX] = 0, [RCX] = 1, [RDX] = 2, [RBX] = 3,
		[RSP] = 4, [RBP] = 5, [RSI] = 6, [RDI] = 7,
	};

	if (dwarf_register < RAX || dwarf_register > R15)
		return BRANCH_NO_REGISTER;
	return dwarf_register < R8 ? encodings[dwarf_register] : dwarf_register;
}
