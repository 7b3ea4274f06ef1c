/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/intmap.h"
#include "base/vec.h"
#include "plan/frame_use.h"
#include "plan/known_names.h"

struct module;
struct scope;

struct edge {
	struct node *callee;
	uint32_t import; /* among those of the caller's file, counting from 1; or 0 */
	bool tail;
	bool doomed; /* every path on from here ends the process */
	bool last;   /* on some path out, no other call follows */
	bool in_landing_pad;
};

enum proof_state {
	PROOF_UNTRIED,
	PROOF_UNDER_WAY,
	PROOF_HOLDS,
	PROOF_FAILS,
};

/* A function that is traced, or that one may reach. */
struct node {
	struct module *module; /* NULL for an import that no known file defines */
	uint64_t address;
	const char *name; /* as in the file, or NULL */
	enum role role;
	bool is_go;
	bool is_ifunc;

	/* Set by node_expand(). */
	bool expanded;
	VEC(struct edge) edges;
	struct frame_use frame;
	const char *unseen; /* NULL, or why `edges` may not be all: "makes an indirect call" */
	bool makes_system_calls;
	bool has_exit;
	bool leaves_without_call; /* on some path */

	/* What the analyses have found. */
	enum proof_state proof;
	const struct node *culprit; /* in PROOF_FAILS, the function that has... */
	const char *obstacle;	    /* ...this against it */
	const struct node *walker;  /* NULL, or a stack walker that its calls lead to */
	bool on_signal_stack;
	bool visited;
};

typedef VEC(struct node *) node_list;

/* A name that a file's code calls, bound as in the first process in which the call was met. */
struct bound_name {
	const char *name;
	struct node *callee;
	bool certain;	 /* no other file could take the callee's place in that process */
	bool is_rebound; /* one may have since, there or in another */
};

/* The nodes of one file, made as they are asked for. All zeroes is an empty graph. */
struct call_graph {
	node_list nodes;
	struct intmap by_address;
	VEC(struct bound_name) imports;
	struct intmap imports_by_name;
	bool has_walkers_marked;
};

void call_graph_free(struct call_graph *graph);

/* NULL without memory. */
struct node *node_at(struct module *module, uint64_t address);

/* Decodes the function, the first time, and binds its imports in `scope`. Returns 0 or -ENOMEM. */
int node_expand(struct node *node, const struct scope *scope);

static inline bool node_is_known_harmless(const struct node *node)
{
	return node->role == ROLE_HARMLESS || node->role == ROLE_ABORTS;
}

/* NULL if the dynamic linker has no say in where the edge leads. */
const struct bound_name *edge_import(const struct node *caller, const struct edge *edge);

/* Marks the imports that `scope` may bind otherwise. True if any is newly marked. */
bool mark_rebound_imports(const struct scope *scope);

/* Visits nodes breadth first, each once. All zeroes is an empty tour; one may run at a time. */
struct tour {
	node_list queue;
	size_t next;
};

/* Returns 0 or -ENOMEM. */
int tour_add(struct tour *tour, struct node *node);
struct node *tour_next(struct tour *tour);
void tour_end(struct tour *tour);
