/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Where integer arguments arrive. Registers have DWARF's numbers here. */

enum convention {
	CONVENTION_SYSTEM_V,
	CONVENTION_GO,
	CONVENTION_GO_STACK, /* ABI0 */
};

#define DWARF_RESULT_REGISTER 0
#define DWARF_SECOND_RESULT_REGISTER 1
#define DWARF_FIRST_VECTOR_REGISTER 17
#define SYSTEM_V_VECTOR_ARGUMENTS 8

size_t convention_register_count(enum convention convention);
int64_t convention_register(enum convention convention, size_t argument);
bool convention_passes_in(enum convention convention, int64_t dwarf_register);

/* The number that branch.h gives it, or BRANCH_NO_REGISTER if it is no general register. */
uint8_t general_register(int64_t dwarf_register);
