/* SPDX-License-Identifier: MIT */
#pragma once

#include "analysis/capture_set.h"
#include "analysis/coverage.h"
#include "analysis/edge_set.h"
#include "analysis/included_cost.h"

struct slow_call {
	const struct capture *capture;
	const struct captured_function *function; /* of that capture */
	struct row row;
	struct sample *samples; /* one for each of the function's columns */
	struct included_cost cost;
};

/* The slowest calls of a set's selected functions, slowest first. It borrows the set. */
struct slowest {
	const struct capture_set *set;
	VEC(struct slow_call) calls;
	/* BASIS_ROWS if a call that was not kept may belong anywhere after the first `certain`. */
	enum basis basis;
	size_t certain;
	struct edge_set edges;
};

/* The caller frees `slowest`, after failure too. */
int slowest_find(struct slowest *slowest, const struct capture_set *set, size_t wanted,
		 struct error *err);
void slowest_free(struct slowest *slowest);

/* Sets `cost`, but for its judgement of rank, in those of the calls that are from `capture`. */
int slowest_find_costs(struct slowest *slowest, const struct capture *capture, struct error *err);
