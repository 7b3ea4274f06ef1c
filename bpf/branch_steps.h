/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
#pragma once

/*
 * Working out where a branch will go, from the registers at it or a few instructions before it.
 * The kernel side runs the steps, and the user side finishes those that it could not.
 */

#ifdef __bpf__
#include "vmlinux.h"
#else
#include <linux/types.h>
#endif

#define MAX_REGISTER_STEPS 8

/* The general registers come first, in encoding order. */
enum step_register {
	STEP_STACK_POINTER = 4,
	STEP_ZERO = 16,
	STEP_BIAS, /* from the file's addresses to the process's */
	STEP_TARGET,
	STEP_REGISTERS,
};

/* destination = base + index * scale + displacement, or what is stored there; cut to `bytes`. */
struct register_step {
	__s64 displacement;
	__u8 destination;
	__u8 base;
	__u8 index;
	__u8 scale;
	__u8 bytes;
	__u8 is_signed;
	__u8 load;
	__u8 unused;
};

/* The last sets STEP_TARGET. */
struct register_steps {
	__u64 count;
	struct register_step items[MAX_REGISTER_STEPS];
};

static inline __attribute__((always_inline)) __u64 *step_register(__u64 *registers, __u64 number)
{
	/* The verifier must see the very value that was tested. */
	__asm__ volatile("" : "+r"(number));
	if (number >= STEP_REGISTERS)
		number = STEP_TARGET;
	__asm__ volatile("" : "+r"(number));
	return &registers[number];
}

static inline __attribute__((always_inline)) __u64 step_sum(const struct register_step *step,
							    __u64 *registers)
{
	return *step_register(registers, step->base) +
	       *step_register(registers, step->index) * step->scale + step->displacement;
}

static inline __attribute__((always_inline)) __u64 step_cut(const struct register_step *step,
							    __u64 value)
{
	__u64 spare_bits = (64 - 8 * step->bytes) & 63;

	value <<= spare_bits;
	return step->is_signed ? (__u64)((__s64)value >> spare_bits) : value >> spare_bits;
}

static inline __attribute__((always_inline)) void step_store(const struct register_step *step,
							     __u64 *registers, __u64 value)
{
	*step_register(registers, step->destination) = step_cut(step, value);
}

#define CALLEE_SAVED_REGISTERS 6
#define MAX_EARLY_RETURNS 32768

/* How a call will return, as the registers tell it a few instructions before its `ret`. */
struct epilogue {
	struct register_step result;
	__s32 slot_offset; /* from `slot_base` to the return address */
	__u8 slot_base;
	/* For each, in encoding order: how many bytes below the slot it is saved, or 0 if it is
	 * not. */
	__u8 saved_at[CALLEE_SAVED_REGISTERS];
	__u8 unused[5];
};

struct epilogues {
	struct epilogue by_direction[2]; /* by whether the condition holds */
	__u64 condition;		 /* of the probed instruction, as in arch/branch.h */
};
