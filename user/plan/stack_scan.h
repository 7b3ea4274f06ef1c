/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "plan/code.h"

/* What a file's instructions do to stacks, whatever its symbols say. */
struct stack_findings {
	bool switches; /* gives the stack pointer a value that did not come from it */
	bool copies;
	bool long_jumps;	  /* has glibc's longjmp linked in */
	bool reads_pointer_guard; /* which it takes to point a jmp_buf at another stack */
	bool sets_signal_stack;
};

/* Reads all the code once. Returns 0 or -ENOMEM. */
int stack_scan(const struct code *code, struct stack_findings *findings);
