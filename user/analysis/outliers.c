// SPDX-License-Identifier: MIT
#include "analysis/outliers.h"

#include <math.h>
#include <sys/param.h>

#include "analysis/slowest.h"
#include "base/cleanup.h"
#include "base/sorted.h"

static int compare_outliers(const void *left, const void *right)
{
	int64_t a = row_wall_ns(&((const struct outlier *)left)->row);
	int64_t b = row_wall_ns(&((const struct outlier *)right)->row);

	return THREE_WAY(b, a);
}

struct search {
	const struct capture *capture;
	const struct captured_function *function;
	struct outliers *found;
	struct outlier *fastest;
};

static void offer(struct search *search, const struct stored_row *row)
{
	struct outliers *found = search->found;
	bool is_full = found->count == MAX_OUTLIERS;
	struct outlier *place;

	if (is_full && row_wall_ns(&row->base) <= row_wall_ns(&search->fastest->row))
		return;
	place = is_full ? search->fastest : &found->items[found->count++];
	place->function = search->function;
	place->row = row->base;
	for (size_t i = 0; i < MIN(search->function->samples.count, ROW_SAMPLE_FLAG_COUNT); i++)
		place->samples[i] = row_sample(search->capture, search->function, row, i);
	for (size_t i = 0; i < found->count; i++)
		if (compare_outliers(&found->items[i], search->fastest) > 0)
			search->fastest = &found->items[i];
}

int outliers_find(const struct capture *capture, const struct captured_function *function,
		  struct outliers *outliers, struct error *err)
{
	auto_cleanup(row_stream_close) struct row_stream stream = { 0 };
	struct search search = { capture, function, outliers, outliers->items };
	uint64_t dropped = function->calls_seen - function->rows_retained;
	int status = row_stream_open(&stream, capture, function, err);
	struct stored_row row;

	if (status)
		return status;
	*outliers = (struct outliers){
		.cover_all_calls = function->slowest_rows >= MIN(dropped, MAX_OUTLIERS),
		.first_end_ns = INT64_MAX,
	};
	for (size_t i = 0; i < function->slowest_rows; i++) {
		row = slowest_row(capture, function, i);
		if (row_knows_wall(&row.base))
			offer(&search, &row);
	}
	while ((status = row_stream_next(&stream, &row, err)) > 0) {
		if (!row_knows_wall(&row.base))
			continue;
		outliers->first_end_ns = MIN(outliers->first_end_ns, row.base.end_ns);
		outliers->last_end_ns = MAX(outliers->last_end_ns, row.base.end_ns);
		offer(&search, &row);
	}
	qsort(outliers->items, outliers->count, sizeof(struct outlier), compare_outliers);
	return status;
}

static int compare_outlier_pointers(const void *left, const void *right)
{
	return compare_outliers(*(struct outlier *const *)left, *(struct outlier *const *)right);
}

/* `ranked` has the slowest first. */
static int find_ranked_costs(const struct capture *capture, struct outlier **ranked, size_t count,
			     struct error *err)
{
	auto_cleanup(slowest_free) struct slowest slowest = { 0 };
	double best_below = -INFINITY;
	int status;

	for (size_t i = 0; i < count; i++) {
		struct slow_call call = { .capture = capture,
					  .function = ranked[i]->function,
					  .row = ranked[i]->row };

		if (vec_push(&slowest.calls, call))
			return fail_no_memory(err);
	}
	status = slowest_find_costs(&slowest, capture, err);
	for (size_t i = count; !status && i--;) {
		struct outlier *call = ranked[i];

		call->cost = slowest.calls.items[i].cost;
		cost_judge_rank(&call->cost, (double)row_wall_ns(&call->row), &best_below);
		call->is_overall_rank_in_doubt = call->cost.is_rank_in_doubt;
	}
	return status;
}

static void judge_within_function(struct outliers *outliers)
{
	double best_below = -INFINITY;

	for (size_t i = outliers->count; i--;) {
		struct outlier *call = &outliers->items[i];

		cost_judge_rank(&call->cost, (double)row_wall_ns(&call->row), &best_below);
	}
}

int outliers_find_costs(const struct capture *capture, struct outliers *all, size_t count,
			struct error *err)
{
	const size_t item_size = sizeof(struct outlier *);
	auto_free struct outlier **ranked = calloc(count * MAX_OUTLIERS + 1, item_size);
	size_t calls = 0;
	int status;

	if (!ranked)
		return fail_no_memory(err);
	for (struct outliers *outliers = all; outliers < all + count; outliers++)
		for (size_t i = 0; i < outliers->count; i++)
			ranked[calls++] = &outliers->items[i];
	qsort(ranked, calls, item_size, compare_outlier_pointers);
	status = find_ranked_costs(capture, ranked, calls, err);
	for (size_t i = 0; !status && i < count; i++)
		judge_within_function(&all[i]);
	return status;
}
