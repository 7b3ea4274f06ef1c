/* SPDX-License-Identifier: MIT */
#pragma once

#include "analysis/included_cost.h"
#include "capture/row_stream.h"

/* The slowest calls of each function by itself. */

#define MAX_OUTLIERS 20

struct outlier {
	const struct captured_function *function;
	struct row row;
	struct sample samples[ROW_SAMPLE_FLAG_COUNT];
	struct included_cost cost;     /* its rank is judged among its function's outliers */
	bool is_overall_rank_in_doubt; /* among those of all functions */
};

struct outliers {
	struct outlier items[MAX_OUTLIERS]; /* the slowest first */
	size_t count;
	bool cover_all_calls; /* or only the retained rows */
	/* The first and last end of a timed retained row; the first is higher if there is none. */
	int64_t first_end_ns;
	int64_t last_end_ns;
};

int outliers_find(const struct capture *capture, const struct captured_function *function,
		  struct outliers *outliers, struct error *err);

/* Finds the costs of the outliers of `count` functions, in one pass over the capture's rows. */
int outliers_find_costs(const struct capture *capture, struct outliers *all, size_t count,
			struct error *err);
