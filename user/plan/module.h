/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "base/intmap.h"
#include "plan/call_graph.h"
#include "plan/code.h"
#include "plan/pattern.h"
#include "plan/signals.h"
#include "plan/traits.h"

#define NO_FILE SIZE_MAX

/* A program or library that the planner has met, and all that it has learned of it. */
struct module {
	char *path;
	char *alias;   /* NULL, or the name by which a program was started: often a link's */
	char *problem; /* NULL, or why it cannot be read; then it has no object and no tables */
	struct object *object;
	struct symbols *symbols;
	struct imports *imports;
	struct eh_frame *frames;
	struct code code;

	bool is_program; /* a process's own, or the file given in place of a process */
	bool in_use;	 /* likewise, or mapped; not just needed by another, or named by path */
	bool is_first_program;	   /* not one that the target has gone on to exec */
	bool serves_first_program; /* it is that, or a library of a process that runs it */
	bool is_beside_exec;	   /* some process that runs it can start another program */
	bool searched;		   /* since it came into use */

	size_t file;	      /* in the plan, or NO_FILE */
	struct intmap claims; /* see selection.h */
	struct intmap resolver_claims;

	struct traits traits;
	struct call_graph graph;
	struct handler_findings handlers;
	/* NULL, or what some process that runs this code has against a uretprobe... */
	char *against_all;	   /* on any function */
	char *against_unproven;	   /* on one that is not proven harmless */
	char *against_cancellable; /* on such a one, if it may be a cancellation point */
};

typedef VEC(struct module *) module_list;

static inline bool node_is_ordinary(const struct node *node)
{
	return node->module && node->module->traits.kind == FILE_ORDINARY;
}

/* Reads the tables of `object`, which it takes. Debug files are sought under `root`. */
int module_load(struct module *module, struct object *object, int root, bool with_debug_files,
		struct error *err);

/* Frees what module_load() made, and the module. */
void module_free(struct module *module);

const char *module_name(const struct module *module);
bool module_has_name(const struct module *module, const char *name);

/* Whether the reading's FILE is this one. */
bool module_is_named(const struct module *module, const struct pattern *pattern,
		     const struct reading *reading);

/* The function that the dynamic linker would find here for a name without a version, or NULL. */
const struct symbol *module_export(const struct module *module, const char *name);
