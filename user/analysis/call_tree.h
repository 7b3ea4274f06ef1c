/* SPDX-License-Identifier: MIT */
#pragma once

#include "analysis/nesting.h"
#include "base/intmap.h"
#include "base/numbering.h"

/*
 * Time by call path. Of each capture it covers the window in which no ring has wrapped, and calls
 * that cross an edge of that window count for their part inside it. Spans are left out.
 */

/* Also ends the lists of children. */
#define CALL_TREE_ROOT 0
/* An unknown caller stands for at least one level, so it adds none. */
#define CALL_TREE_MAX_DEPTH NESTING_MAX_DEPTH
#define UNKNOWN_CALLER_NAME "(unknown caller)"

/* A calibration is taken to allow any true cost from none to this many times itself. */
#define COST_DOUBT_MULTIPLE 2

struct path_time {
	int64_t total_ns; /* as measured, with the calls inside */
	int64_t self_ns;  /* as measured; path_self_ns() takes the cost out */
	int64_t self_cost_ns;
	int64_t total_cost_ns; /* the calibrated probe cost within total_ns */
	int64_t net_ns;	       /* path_self_ns() summed over the path and those below it */
};

struct call_node {
	/* NULL for the root, and for callers that have no row or cannot be told apart. */
	const struct captured_function *function;
	uint32_t function_id; /* its index in the tree's functions */
	uint32_t parent;      /* lower than the node's own index */
	uint32_t first_child; /* the children go by falling total wall time */
	uint32_t next_sibling;
	uint32_t depth; /* 0 for the root */
	int64_t pid;	/* these two only in a tree by thread */
	int64_t tid;
	uint64_t calls;
	uint64_t calls_cut;	/* by an edge of the window; their own CPU time is unknown */
	uint64_t calls_untimed; /* their own time stays in their caller's self time */
	bool is_rank_in_doubt;	/* probe cost may be why it is ahead of a later sibling */
	struct path_time wall;
	struct path_time cpu;
};

struct tree_coverage {
	int64_t window_ns;
	int64_t capture_ns;
	const struct captured_function *limit; /* a wrapped ring that narrows the window, or NULL */
	uint64_t calls;			       /* in the tree */
	uint64_t calls_earlier;		       /* that ended before the window */
	uint64_t calls_missing;		       /* lost, filtered, or of a function without a ring */
	uint64_t calls_open;
	uint64_t calls_untimed;
	uint64_t calls_below_gap;
	uint64_t calls_ambiguous;
	uint64_t calls_too_deep;
	uint64_t spans;
	uint64_t blind_intervals;
	const struct captured_function *paused; /* one that a budget paused, or NULL */
	bool is_nested_by_time;			/* a capture has no depths */
};

/* All zeroes is an empty one. It borrows the captures that are added. */
struct call_tree {
	bool by_thread; /* set before adding, to keep each thread's paths apart */
	VEC(struct call_node) nodes;
	/* One for each label. The first is NULL, for unknown callers. */
	VEC(const struct captured_function *) functions;
	struct tree_coverage coverage;
	struct numbering labels;
	struct intmap by_thread_key;
	struct intmap children;
};

/* Adds a capture, matching functions by label. The tree is ready to read after each. */
int call_tree_add(struct call_tree *tree, const struct capture *capture, struct error *err);
void call_tree_free(struct call_tree *tree);

/* The node after `at`, depth first; start from the root, and stop on coming back to it. */
uint32_t call_tree_next(const struct call_tree *tree, uint32_t at);

static inline const char *call_node_name(const struct call_node *node)
{
	return node->function ? node->function->label : UNKNOWN_CALLER_NAME;
}

static inline int64_t path_self_ns(const struct path_time *time)
{
	return time->self_ns > time->self_cost_ns ? time->self_ns - time->self_cost_ns : 0;
}
