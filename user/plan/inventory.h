/* SPDX-License-Identifier: MIT */
#pragma once

#include <sys/types.h>

#include "plan/module.h"
#include "plan/pattern.h"
#include "plan/scope.h"
#include "symbols/mappings.h"

struct known_mapping {
	dev_t device;
	uint64_t inode;
	struct module *module;
};

/* Every file met so far, each read once, and what each live process has of them. */
struct inventory {
	pattern_list *patterns; /* borrowed */
	module_list modules;
	VEC(struct known_mapping) known;
	VEC(struct scope) scopes;
	bool has_program;
};

void inventory_free(struct inventory *inventory);

/* Both also find the files that patterns name by path. The scope lives until the next call. */
int inventory_add_process(struct inventory *inventory, pid_t pid, struct scope **scope,
			  struct error *err);
int inventory_add_file(struct inventory *inventory, const char *path, struct scope **scope,
		       struct error *err);

/* The module of one mapping, with a `problem` if it is unreadable; NULL if it is not ELF. */
int inventory_add_mapping(struct inventory *inventory, const struct mappings *mappings,
			  const struct mapping *mapping, struct module **module, struct error *err);

/* As of the last inventory_add_process(), or NULL. */
const struct scope *inventory_scope(const struct inventory *inventory, pid_t pid);
