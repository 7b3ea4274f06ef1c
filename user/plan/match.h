/* SPDX-License-Identifier: MIT */
#pragma once

#include "plan/module.h"
#include "plan/pattern.h"
#include "plan/scope.h"

/* A name or address that a pattern selects. Several may lead to one body. */
struct match {
	struct pattern *pattern;
	struct module *module;
	const struct symbol *symbol; /* NULL for a bare address */
	uint64_t address;
	bool in_full; /* the pattern spelled out its parameters or its clone suffix */
};

typedef VEC(struct match) match_list;

/* Whether the reading applies to the file. */
bool reading_searches(const struct pattern *pattern, const struct reading *reading,
		      const struct module *module);

/*
 * Appends what the patterns select in `modules`, exact matches first, and sets each pattern's tier.
 * Returns 0 or -ENOMEM.
 */
int match_patterns(pattern_list *patterns, const struct scope *scope, const module_list *modules,
		   match_list *matches);
