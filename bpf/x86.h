/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
#pragma once

/* All that the tracer knows of x86-64. It only ever reads the target's registers. */

#include "state.h"

#define RETURN_ADDRESS_BYTES 8
#define GENERAL_REGISTERS 16

static __always_inline __u64 stack_pointer(const struct pt_regs *regs)
{
	return regs->sp;
}

static __always_inline __u64 instruction_pointer(const struct pt_regs *regs)
{
	return regs->ip;
}

static __always_inline __u64 return_value(const struct pt_regs *regs)
{
	return regs->ax;
}

static __always_inline __u64 current_goroutine(const struct pt_regs *regs)
{
	return regs->r14;
}

static __always_inline __u64 loop_counter(const struct pt_regs *regs)
{
	return regs->cx;
}

static __always_inline bool zero_flag(const struct pt_regs *regs)
{
	return regs->flags >> 6 & 1;
}

/* In encoding order. */
static __always_inline void copy_callee_saved(const struct pt_regs *regs, __u64 *saved)
{
	saved[0] = regs->bx, saved[1] = regs->bp, saved[2] = regs->r12;
	saved[3] = regs->r13, saved[4] = regs->r14, saved[5] = regs->r15;
}

static __always_inline __u32 hash_callee_saved(const __u64 *saved)
{
	__u64 hash = 0;

#pragma unroll
	for (int i = 0; i < CALLEE_SAVED_REGISTERS; i++)
		hash = (hash ^ saved[i]) * 0x9e3779b97f4a7c15ULL;
	return hash >> 32;
}

static __always_inline bool condition_holds(const struct pt_regs *regs, __u32 condition)
{
	__u32 flags = regs->flags;
	__u32 carry = flags & 1, parity = flags >> 2 & 1, zero = flags >> 6 & 1;
	__u32 sign = flags >> 7 & 1, overflow = flags >> 11 & 1, less = sign ^ overflow;
	/* Bit n is condition 2n; each odd condition is the opposite of the one before. */
	__u32 truths = overflow | carry << 1 | zero << 2 | (carry | zero) << 3 | sign << 4 |
		       parity << 5 | less << 6 | (less | zero) << 7;

	return condition == CONDITION_ALWAYS || ((truths >> (condition / 2) ^ condition) & 1);
}

/* In encoding order. */
static __always_inline void copy_general_registers(const struct pt_regs *regs, __u64 *general)
{
	general[0] = regs->ax, general[1] = regs->cx, general[2] = regs->dx, general[3] = regs->bx;
	general[4] = regs->sp, general[5] = regs->bp, general[6] = regs->si, general[7] = regs->di;
	general[8] = regs->r8, general[9] = regs->r9, general[10] = regs->r10;
	general[11] = regs->r11, general[12] = regs->r12, general[13] = regs->r13;
	general[14] = regs->r14, general[15] = regs->r15;
}

static __always_inline __u64 operand(const __u64 *general, __u64 own_address, __u64 number)
{
	barrier_var(number);
	if (number == REGISTER_OWN_ADDRESS)
		return own_address;
	return number < GENERAL_REGISTERS ? general[number] : 0;
}

/* 0 if it is in memory that cannot be read. */
static __noinline __u64 jump_target(const struct pt_regs *regs, const struct indirect_jump *jump)
{
	__u64 general[GENERAL_REGISTERS];
	__u64 target;

	copy_general_registers(regs, general);
	target = operand(general, regs->ip, jump->base) +
		 operand(general, regs->ip, jump->index) * jump->scale + jump->displacement;
	if (jump->load)
		bpf_probe_read_user(&target, sizeof(target), (void *)target);
	return target;
}
