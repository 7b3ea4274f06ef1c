/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* How to work out, from the registers at a branch, whether it is taken and where it goes. */

/* 0 to 15 are the condition codes in the low four bits of a jcc's opcode. */
#define BRANCH_ALWAYS 16

/* 0 to 15 are the general registers in encoding order: rax, rcx, rdx, rbx, rsp, rbp, rsi, ... */
#define BRANCH_NO_REGISTER 16
/* As a base: the address of the branch itself, not of the instruction after it. */
#define BRANCH_OWN_ADDRESS 17

/* base + index * scale + displacement, or the 64 bits stored there. */
struct branch_target {
	uint8_t base;
	uint8_t index;
	uint8_t scale;
	bool load;
	int64_t displacement;
};
