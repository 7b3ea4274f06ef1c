/* SPDX-License-Identifier: MIT */
#pragma once

#include "symbols/signatures.h"

/* Hands out registers and stack as the System V ABI does. Start with only `signatures` set. */
struct assignment {
	const struct signatures *signatures;
	size_t general_registers;
	size_t vector_registers;
	uint64_t stack_bytes;
	bool is_lost; /* a type's passing could not be told, so no later place can be */
};

/* The result first, then each parameter in order. Both return whether the place is known. */
bool assign_result(struct assignment *assignment, const struct type *type,
		   struct location *location);
bool assign_parameter(struct assignment *assignment, const struct type *type,
		      struct location *location);
