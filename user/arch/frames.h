/* SPDX-License-Identifier: MIT */
#pragma once

#include "arch/arch.h"

/* Stack frames as machine code shows them, for code that has no unwind table. */

enum frame_base {
	FRAME_UNDECIDED,
	FRAME_ON_STACK_POINTER,
	FRAME_ON_FRAME_POINTER, /* which points at the caller's, under the return address */
};

/* Offsets are from the stack pointer, and only for FRAME_ON_STACK_POINTER. */
struct frame_shape {
	enum frame_base base;
	int32_t return_offset;
	bool has_saved_frame_pointer; /* else the caller's is still in its register */
	int32_t frame_pointer_offset;
	bool uses_frame_pointer; /* as it now stands, to reach memory */
};

/* Follows the code on from `address` until it returns, or makes or leaves a frame. */
struct frame_shape arch_read_frame(struct code_span code, uint64_t address);

/* Whether a call could end where `code` does. `target` is set to a direct one's, else to 0. */
bool arch_ends_with_call(struct code_span code, uint64_t *target);

/* Where a signal's frame keeps a register, by DWARF's number, once its handler has returned. */
int32_t arch_signal_frame_offset(unsigned int dwarf_register);

/* What a uprobe writes over the first byte of an instruction. */
#define ARCH_BREAKPOINT 0xcc
/* Of the kernel's return trampoline, and of each out-of-line slot after it. */
#define ARCH_UPROBE_SLOT_BYTES 128
/* The most that the trampoline pushes. */
#define ARCH_TRAMPOLINE_STACK_BYTES 24
/* The system call that it makes, from Linux 6.11. */
#define ARCH_TRAMPOLINE_SYSCALL 335

/*
 * Where the true return address is, from the stack pointer, once the kernel has put it back and
 * the trampoline is at `offset`. False if that is before its system call has ended.
 */
bool arch_trampoline_return_offset(uint64_t offset, uint64_t *return_offset);
