/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>

#include "arch/arch.h"

/* What code that moves stacks looks like. The scans seek sequences too long to occur by chance. */

/* Adds one register to both the stack and the frame pointer, as code that copies stacks does. */
bool arch_has_stack_shift(struct code_span code);

/* Makes the sigaltstack system call. */
bool arch_has_signal_stack_call(struct code_span code);

/* The number that unwind tables have for a general register. */
unsigned int arch_dwarf_number(uint8_t number);

/* Reads the key with which glibc scrambles the pointers in a jmp_buf. */
bool arch_reads_pointer_guard(const struct instruction *instruction);
bool arch_has_pointer_guard_read(struct code_span code);
