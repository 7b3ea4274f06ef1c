// SPDX-License-Identifier: MIT
#include "analysis/slowest.h"

#include <math.h>
#include <sys/param.h>

#include "analysis/kept_rows.h"
#include "base/cleanup.h"
#include "base/intmap.h"
#include "base/sorted.h"

#define MIN_SURPLUS 256
#define NO_CALL_MISSING (-1)

struct ranking {
	struct slowest *slowest;
	size_t wanted;
	int64_t floor_ns;	    /* a call must be slower to get in */
	int64_t slowest_missing_ns; /* the most that a call without a row can have taken */
};

struct ranked_rows {
	const struct capture *capture;
	struct intmap places;
	int64_t least_ns;
};

static int compare_calls(const void *left_pointer, const void *right_pointer)
{
	const struct slow_call *left = left_pointer;
	const struct slow_call *right = right_pointer;

	if (row_wall_ns(&left->row) != row_wall_ns(&right->row))
		return row_wall_ns(&left->row) > row_wall_ns(&right->row) ? -1 : 1;
	if (left->capture != right->capture)
		return left->capture < right->capture ? -1 : 1;
	if (left->function != right->function)
		return left->function < right->function ? -1 : 1;
	return THREE_WAY(left->row.sequence, right->row.sequence);
}

static void keep_first(struct slowest *slowest, size_t count)
{
	while (slowest->calls.count > count)
		free(slowest->calls.items[--slowest->calls.count].samples);
}

static void sort_and_trim(struct ranking *ranking)
{
	struct slowest *slowest = ranking->slowest;

	if (!slowest->calls.count)
		return;
	vec_sort(&slowest->calls, compare_calls);
	keep_first(slowest, ranking->wanted);
	if (slowest->calls.count == ranking->wanted)
		ranking->floor_ns = row_wall_ns(&slowest->calls.items[ranking->wanted - 1].row);
}

static int offer(struct ranking *ranking, const struct capture *capture,
		 const struct captured_function *function, const struct stored_row *row)
{
	struct slowest *slowest = ranking->slowest;
	struct sample *samples;

	if (!row_knows_wall(&row->base) || row_wall_ns(&row->base) <= ranking->floor_ns)
		return 0;
	if (vec_reserve(&slowest->calls, slowest->calls.count + 1))
		return -ENOMEM;
	samples = calloc(function->samples.count + 1, sizeof(*samples));
	if (!samples)
		return -ENOMEM;
	for (size_t i = 0; i < function->samples.count; i++)
		samples[i] = row_sample(capture, function, row, i);
	slowest->calls.items[slowest->calls.count++] = (struct slow_call){
		.capture = capture, .function = function, .row = row->base, .samples = samples
	};
	if (slowest->calls.count >= 2 * ranking->wanted + MIN_SURPLUS)
		sort_and_trim(ranking);
	return 0;
}

static int rank_function(struct ranking *ranking, const struct capture *capture,
			 const struct captured_function *function, struct error *err)
{
	auto_cleanup(kept_rows_close) struct kept_rows rows = { 0 };
	int status = kept_rows_open(&rows, capture, function, err);
	uint64_t timed = 0;
	struct stored_row row;

	if (status)
		return status;
	while ((status = kept_rows_next(&rows, &row, err)) > 0) {
		timed += row_knows_wall(&row.base);
		if (offer(ranking, capture, function, &row))
			return fail_no_memory(err);
	}
	if (function_covers_all_calls(function)
		    ? timed < function->statistics.wall.count
		    : function->rows_retained + function->slowest_rows < function->calls_seen)
		ranking->slowest_missing_ns =
			MAX(ranking->slowest_missing_ns, rows.least_slowest_ns);
	return status;
}

static uint64_t key_of(const struct capture *capture, const struct captured_function *function,
		       const struct row *row)
{
	return (uint64_t)row->sequence * capture->functions.count +
	       (uint64_t)(function - capture->functions.items);
}

static int choose_ranked(void *context, const struct captured_function *function,
			 const struct stored_row *row, size_t *account)
{
	const struct ranked_rows *ranked = context;
	uint64_t place;

	if (row_wall_ns(&row->base) >= ranked->least_ns &&
	    intmap_get(&ranked->places, key_of(ranked->capture, function, &row->base), &place))
		*account = place;
	return 0;
}

int slowest_find_costs(struct slowest *slowest, const struct capture *capture, struct error *err)
{
	auto_cleanup(cost_ledger_free) struct cost_ledger ledger = { 0 };
	struct ranked_rows ranked = { .capture = capture };
	size_t account = 0;
	int status = 0;

	vec_for_each(call, &slowest->calls) {
		if (call->capture != capture || status)
			continue;
		ranked.least_ns = row_wall_ns(&call->row);
		if (intmap_put(&ranked.places, key_of(capture, call->function, &call->row),
			       ledger.accounts.count) ||
		    cost_ledger_open(&ledger, cost_depth_bit(call->function, &call->row)))
			status = fail_no_memory(err);
	}
	if (!status && ledger.accounts.count && capture_is_calibrated(capture))
		status = cost_ledger_add(&ledger, capture, choose_ranked, &ranked, err);
	intmap_free(&ranked.places);
	if (status)
		return status;
	vec_for_each(call, &slowest->calls)
		if (call->capture == capture)
			call->cost =
				cost_ledger_settle(&ledger, account++, own_cost_ns(call->function),
						   (double)row_wall_ns(&call->row));
	return 0;
}

static void judge(struct slowest *slowest, size_t wanted, int64_t slowest_missing_ns)
{
	double best_below = -INFINITY;

	for (size_t i = slowest->calls.count; i--;) {
		struct slow_call *call = &slowest->calls.items[i];

		cost_judge_rank(&call->cost, (double)row_wall_ns(&call->row), &best_below);
	}
	keep_first(slowest, wanted);
	vec_for_each(call, &slowest->calls)
		slowest->certain += row_wall_ns(&call->row) >= slowest_missing_ns;
	if (slowest_missing_ns != NO_CALL_MISSING && slowest->certain < wanted)
		slowest->basis = BASIS_ROWS;
}

int slowest_find(struct slowest *slowest, const struct capture_set *set, size_t wanted,
		 struct error *err)
{
	/* With one more, the last call has a rival for its place too. */
	struct ranking ranking = { slowest, wanted + 1, -1, NO_CALL_MISSING };
	int status = 0;

	*slowest = (struct slowest){ .set = set, .basis = BASIS_SLOWEST };
	for (size_t i = 0; i < set->count; i++)
		vec_for_each(function, &set->captures[i].functions)
			if (!status && merged_function(set, function))
				status = rank_function(&ranking, &set->captures[i], function, err);
	sort_and_trim(&ranking);
	for (size_t i = 0; i < set->count && !status; i++)
		status = slowest_find_costs(slowest, &set->captures[i], err);
	judge(slowest, wanted, ranking.slowest_missing_ns);
	return status ?: edge_set_open(&slowest->edges, set->captures, set->count, err);
}

void slowest_free(struct slowest *slowest)
{
	keep_first(slowest, 0);
	vec_free(&slowest->calls);
	edge_set_close(&slowest->edges);
}
