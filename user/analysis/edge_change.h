/* SPDX-License-Identifier: MIT */
#pragma once

#include "analysis/comparison.h"
#include "analysis/edge_set.h"

/* The edges that only one side of a comparison took. It starts as zeroes. */
struct edge_change {
	struct edge_set sides[SIDE_COUNT];
	VEC(const struct merged_edge *) only[SIDE_COUNT];
	uint64_t shared;
	uint64_t generated;    /* edges of generated code, which cannot be compared */
	bool has_rebuilt_file; /* whose places were matched by symbol and offset */
};

/* The lists stay empty unless both sides have edges. Free it either way. */
int edge_change_find(const struct side_captures sides[SIDE_COUNT], struct edge_change *change,
		     struct error *err);
void edge_change_free(struct edge_change *change);

static inline bool edge_change_is_known(const struct edge_change *change)
{
	return change->sides[SIDE_BASE].with_edges && change->sides[SIDE_NEW].with_edges;
}
