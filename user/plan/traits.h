/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>

#include "plan/code.h"

/* All but ordinary files only offer services, so their presence is no evidence. */
enum file_kind {
	FILE_ORDINARY,
	FILE_C_LIBRARY, /* with its loader */
	FILE_UNWINDER,	/* or a C++ runtime */
	FILE_ALLOCATOR,
};

/* What one file's code may do that matters to a uretprobe. */
struct traits {
	enum file_kind kind;
	bool is_static;
	bool is_go;

	/* The rest is set by traits_examine(). */
	bool examined;
	const char *stack_walker; /* NULL, or the name of a runtime that walks or moves frames */
	const char *catcher;	  /* NULL, or what it has that can catch: "C++ code" */
	bool has_cleanups;
	bool runs_under_c_cleanups; /* its callbacks do, inside the C library */
	bool throws;
	bool exits_threads;
	bool cancels_threads;
	bool cancels_anywhere;
	bool long_jumps;
	bool switches_stacks;
	bool copies_stacks;
	bool hides_stack_use; /* it generates or runs code that cannot be read */
	bool generates_plain_code;
	bool takes_backtraces;
	bool sets_signal_stack;
	bool reports_overflows; /* as Rust's library does on a signal stack, before it aborts */
	bool installs_seccomp;
	bool starts_programs;
};

/* Cheap. */
void traits_identify(const struct code *code, struct traits *traits);

/* May read all the code, but only the first time. Returns 0 or -ENOMEM. */
int traits_examine(const struct code *code, struct traits *traits);
