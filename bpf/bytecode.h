/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
#pragma once

/*
 * What expressions compile to. A function has one list of operations for its entry and one for its
 * return. They compute on a small stack and leave their results in the call's slots, which last
 * from the one to the other. A row's sample columns are its first slots.
 *
 * A read that fails spoils the expression under way: the next operation that ends an expression
 * (OP_STORE, OP_STORE_STRING, OP_KEEP_IF, OP_SKIP_UNLESS) acts on that, and empties the stack.
 */

#ifdef __bpf__
#include "vmlinux.h"
#else
#include <linux/types.h>
#endif

#define MAX_COLUMNS 12
#define MAX_SLOTS 32
#define MAX_STACK_DEPTH 16
#define MAX_OPERATIONS 512 /* in each list */
#define MAX_STRING_BYTES 4096
#define MAX_KEY_PARTS 2
#define MAX_STATE_VALUES (MAX_KEY_PARTS + 1)

/* In a tracepoint the frame is its record, this register the running thread, and any other its
 * process. */
#define TRACEPOINT_REGISTER_TID 0

enum operation_code {
	/* Push a value. */
	OP_CONSTANT, /* `value` */
	OP_REGISTER, /* entry only: general register `number`, as in arch/branch.h */
	OP_FRAME,    /* entry only: the address of the return address, plus `value` */
	OP_RESULT,   /* return only */
	OP_SLOT,     /* `slot`; spoils the expression if that is unread */

	/* Replace the top value. */
	OP_LOAD,   /* with the `number` (1, 2, 4 or 8) bytes at it plus `value`, zero-extended */
	OP_NARROW, /* with its `number` bits from bit `value` up, extended as `is_signed` says */
	OP_NOT,	   /* with 1 if it is 0, else 0 */

	/* Pop the right operand and replace the left. Comparisons give 0 or 1. */
	OP_ADD,
	OP_SUBTRACT,
	OP_MULTIPLY,
	OP_AND,
	OP_EQUAL,
	OP_LESS, /* these two as `is_signed` says */
	OP_GREATER,

	/* If the top decides the result, keep it and pass over `value` operations; else pop it. */
	OP_AND_THEN,
	OP_OR_ELSE,

	/* End an expression. */
	OP_STORE, /* in `slot`, which is marked unread if the expression is spoiled */
	/* With `number` 1, from an address and a length; else up to a NUL, or `value` bytes if not
	 * 0. */
	OP_STORE_STRING,
	OP_KEEP_IF,	/* if it is 0 or spoiled, the call gets no row and is counted as filtered */
	OP_SKIP_UNLESS, /* if it is 0 or spoiled, pass over `value` operations */

	/* Whole statements. */
	OP_STORE_REGISTER, /* entry only: store the low `value` bits of a register */
	OP_STEP,  /* entry only: open an iteration until the call ends, unless it is filtered */
	OP_CYCLE, /* entry only: the same, until the thread's next */
	OP_MARK,  /* report mark `value` with the `number` slots from `slot` up */
};

/* Slots start unread. If the call's end is not seen, its return list is not run. */
struct operation {
	__u8 code;
	__u8 slot;
	__u8 number;
	__u8 is_signed;
	__u32 unused;
	__s64 value;
};

_Static_assert(sizeof(struct operation) == 16, "both sides index operations by this size");
