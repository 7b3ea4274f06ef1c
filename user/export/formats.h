/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "analysis/call_tree.h"
#include "analysis/stack_profile.h"

#define FORMAT_NAMES "csv|html|trace|pprof|folded|callgrind|states-csv"

/* Each has `write`; or `write_stacks` alone, which then takes NULL; or that and `write_tree`. */
struct format {
	const char *name;
	int (*write)(FILE *to, const struct capture *capture, struct error *err);
	int (*write_tree)(FILE *to, const struct capture *capture, const struct call_tree *tree,
			  struct error *err);
	int (*write_stacks)(FILE *to, const struct capture *capture,
			    const struct stack_profile *stacks, struct error *err);
	bool holds_everything;
	bool lists_rows;
	bool lists_open_calls;
	bool lists_stays;
	bool by_thread;
	bool is_binary;
	bool lacks_comment;
};

/* What a format was written from. */
struct material {
	const struct capture *capture;
	struct call_tree tree;
	struct stack_profile stacks;
	bool has_stacks;
};

void material_free(struct material *material);

/* NULL if it is none of FORMAT_NAMES. */
const struct format *format_named(const char *name);

/* Builds the material's tree, if the format is written from that. */
int format_write(FILE *to, const struct format *format, struct material *material,
		 struct error *err);
