/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "plan/module.h"

struct member {
	struct module *module;
	uint64_t bias; /* from the file's addresses to the process's */
	bool mapped;   /* else it is expected: a member needs it, or a pattern names it */
};

/* The code of one process, or of whichever process may run a given file. */
struct scope {
	pid_t pid; /* 0 for a file */
	VEC(struct member) members;
	const char *missing_library; /* NULL, or one that a member needs and names */
	bool has_generated_code;
	bool has_seccomp;
	bool has_shadow_stack;
};

const struct member *scope_member(const struct scope *scope, const struct module *module);

/* Puts the members in the order in which the dynamic linker searches them. */
void scope_sort(struct scope *scope);

struct binding {
	struct module *module; /* NULL if no member defines the name */
	const struct symbol *symbol;
	bool certain; /* no other member does, and what is loaded later comes after it */
};

/* Where the dynamic linker would bind an import. */
struct binding scope_bind(const struct scope *scope, const char *name);
