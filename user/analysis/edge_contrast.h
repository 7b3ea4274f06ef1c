/* SPDX-License-Identifier: MIT */
#pragma once

#include "analysis/capture_set.h"
#include "analysis/edge_set.h"

/* An edge that divides one function's kept calls into slower and faster ones. */
struct edge_contrast {
	uint32_t id;
	uint32_t alike; /* further edges that exactly the same calls took */
	uint64_t calls_with;
	uint64_t calls_without;
	int64_t median_with_ns;
	int64_t median_without_ns;
	/* The chance that a call with the edge is slower than one without. */
	double slower_share;
};

struct function_contrasts {
	const struct captured_function *function; /* of the merged capture */
	uint64_t calls_compared;
	uint64_t calls_left_out;	 /* their time is unknown, or their set is incomplete */
	VEC(struct edge_contrast) edges; /* the cleanest division first */
};

typedef VEC(struct function_contrasts) contrast_list;

/* One entry for each selected function whose calls have sets. Free the list either way. */
int edge_contrasts_find(const struct capture_set *captures, const struct edge_set *set,
			contrast_list *contrasts, struct error *err);
void edge_contrasts_free(contrast_list *contrasts);
