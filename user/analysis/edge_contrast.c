// SPDX-License-Identifier: MIT

/*
 * Calls are ranked by wall time, and each edge is judged by the ranks of the calls that took it. So
 * no line between slow and fast is needed, and a stray outlier counts as one call.
 */

#include "analysis/edge_contrast.h"

#include <math.h>

#include "analysis/kept_rows.h"
#include "base/cleanup.h"
#include "base/hash.h"
#include "base/sorted.h"

#define MIN_RATIO 1.5
#define FALSE_ALARM_SHARE 0.05
#define NO_RANK UINT64_MAX

struct kept_call {
	int64_t wall_ns;
	const struct edges_of_capture *part;
	const struct stored_path *path;
};

typedef VEC(struct kept_call) call_list;

struct tally {
	uint32_t id;
	bool is_decision; /* a conditional or indirect branch, which says why a path was taken */
	uint64_t calls;
	uint64_t passed; /* of those, in the pass that finds the medians */
	uint64_t rank_sum;
	uint64_t members; /* a hash of the ranks */
	uint64_t median_with;
	uint64_t median_without;
};

static int keep(const struct edges_of_capture *part, const struct row *row, call_list *calls,
		struct function_contrasts *result)
{
	const struct stored_path *path = captured_edges_path(&part->stored, row);

	if (!path)
		return 0;
	/* A branch that cannot be watched hides only its own edges. */
	if (!row_knows_wall(row) || path->flags & ~PATH_UNKNOWN_SITE) {
		result->calls_left_out++;
		return 0;
	}
	return vec_push(calls, (struct kept_call){ row_wall_ns(row), part, path });
}

static int gather(const struct capture *capture, const struct captured_function *function,
		  const struct edges_of_capture *part, call_list *calls,
		  struct function_contrasts *result, struct error *err)
{
	auto_cleanup(kept_rows_close) struct kept_rows rows = { 0 };
	int status = kept_rows_open(&rows, capture, function, err);
	struct stored_row row;

	if (status)
		return status;
	while ((status = kept_rows_next(&rows, &row, err)) > 0)
		if (keep(part, &row.base, calls, result))
			return fail_no_memory(err);
	return status;
}

static int compare_walls(const void *left, const void *right)
{
	const struct kept_call *a = left, *b = right;

	return THREE_WAY(a->wall_ns, b->wall_ns);
}

static struct tally *tally_of(struct tally *tallies, const struct kept_call *call, size_t index)
{
	return &tallies[call->part->merged_ids[captured_path_ids(&call->part->stored,
								 call->path)[index]]];
}

static void count_ranks(const call_list *calls, struct tally *tallies)
{
	for (uint64_t rank = 0; rank < calls->count; rank++) {
		for (size_t i = 0; i < calls->items[rank].path->id_count; i++) {
			struct tally *tally = tally_of(tallies, &calls->items[rank], i);

			tally->calls++;
			tally->rank_sum += rank;
			tally->members = (tally->members + rank + 1) * HASH_MULTIPLIER;
			tally->members ^= tally->members >> 29;
		}
	}
}

/* The k-th call without an edge has rank k plus the number before it that have the edge. */
static void find_medians(const call_list *calls, struct tally *tallies)
{
	for (uint64_t rank = 0; rank < calls->count; rank++) {
		for (size_t i = 0; i < calls->items[rank].path->id_count; i++) {
			struct tally *tally = tally_of(tallies, &calls->items[rank], i);
			uint64_t middle_without = (calls->count - tally->calls) / 2;

			if (tally->median_without == NO_RANK &&
			    rank - tally->passed > middle_without)
				tally->median_without = middle_without + tally->passed;
			if (tally->passed++ == tally->calls / 2)
				tally->median_with = rank;
		}
	}
}

/*
 * How likely ranks as uneven are by chance. The normal form of the rank-sum test cannot find a rare
 * edge, for which the chance that n even draws sum to at most s, s^n / n!, is the tighter bound.
 */
static double chance_of(const struct edge_contrast *edge)
{
	double few = fmin((double)edge->calls_with, (double)edge->calls_without);
	double all = (double)(edge->calls_with + edge->calls_without), many = all - few;
	double crossed = fmin(edge->slower_share, 1 - edge->slower_share) * few * many;
	double deviations = (few * many / 2 - crossed) / sqrt(few * many * (all + 1) / 12);
	double distance = (crossed + few * (few + 1) / 2) / all;

	return fmin(erfc(deviations / M_SQRT2), 2 * exp(few * log(distance) - lgamma(few + 1)));
}

static struct edge_contrast contrast_of(const call_list *calls, const struct tally *tally)
{
	uint64_t without = calls->count - tally->calls;
	uint64_t median_without = tally->median_without == NO_RANK ? without / 2 + tally->calls
								   : tally->median_without;
	uint64_t slower_pairs = tally->rank_sum - tally->calls * (tally->calls - 1) / 2;

	return (struct edge_contrast){
		.id = tally->id,
		.calls_with = tally->calls,
		.calls_without = without,
		.median_with_ns = calls->items[tally->median_with].wall_ns,
		.median_without_ns = calls->items[median_without].wall_ns,
		.slower_share = (double)slower_pairs / (double)tally->calls / (double)without,
	};
}

static double ratio_of(const struct edge_contrast *edge)
{
	double with = (double)edge->median_with_ns + 1,
	       without = (double)edge->median_without_ns + 1;

	return fmax(with / without, without / with);
}

static int compare_members(const void *left, const void *right)
{
	const struct tally *a = left, *b = right;

	if (a->members != b->members)
		return a->members < b->members ? -1 : 1;
	if (a->is_decision != b->is_decision)
		return b->is_decision - a->is_decision;
	return THREE_WAY(a->id, b->id);
}

/* Divisions that are clean to the nearest few percent go by how much slower they are. */
static int compare_contrasts(const void *left, const void *right)
{
	const struct edge_contrast *a = left, *b = right;
	long clean_a = lround(fabs(a->slower_share - 0.5) * 20);
	long clean_b = lround(fabs(b->slower_share - 0.5) * 20);

	if (clean_a != clean_b)
		return clean_a > clean_b ? -1 : 1;
	if (ratio_of(a) != ratio_of(b))
		return ratio_of(a) > ratio_of(b) ? -1 : 1;
	return THREE_WAY(a->id, b->id);
}

static void drop_doubtful(struct function_contrasts *result)
{
	double tests = (double)result->edges.count;
	size_t kept = 0;

	vec_for_each(edge, &result->edges)
		if (ratio_of(edge) >= MIN_RATIO && chance_of(edge) * tests <= FALSE_ALARM_SHARE)
			result->edges.items[kept++] = *edge;
	result->edges.count = kept;
	vec_sort(&result->edges, compare_contrasts);
}

static int judge(const struct edge_set *set, call_list *calls, struct function_contrasts *result)
{
	auto_free struct tally *tallies = calloc(set->edges.count + 1, sizeof(*tallies));
	size_t dividing = 0;

	if (!tallies)
		return -ENOMEM;
	for (size_t id = 0; id < set->edges.count; id++) {
		enum branch_kind kind = set->edges.items[id].kind;

		tallies[id] = (struct tally){
			.id = id,
			.is_decision = kind == BRANCH_CONDITIONAL || kind == BRANCH_INDIRECT_JUMP ||
				       kind == BRANCH_INDIRECT_CALL,
			.median_without = NO_RANK,
		};
	}
	vec_sort(calls, compare_walls);
	count_ranks(calls, tallies);
	find_medians(calls, tallies);
	for (size_t id = 0; id < set->edges.count; id++)
		if (tallies[id].calls && tallies[id].calls < calls->count)
			tallies[dividing++] = tallies[id];
	qsort(tallies, dividing, sizeof(*tallies), compare_members);
	for (size_t i = 0; i < dividing; i++) {
		if (result->edges.count && tallies[i].members == tallies[i - 1].members)
			result->edges.items[result->edges.count - 1].alike++;
		else if (vec_push(&result->edges, contrast_of(calls, &tallies[i])))
			return -ENOMEM;
	}
	drop_doubtful(result);
	return 0;
}

static int contrast_function(const struct capture_set *captures, const struct edge_set *set,
			     struct function_contrasts *result, struct error *err)
{
	auto_vec call_list calls = { 0 };
	int status = 0;

	for (size_t i = 0; i < captures->count; i++)
		vec_for_each(function, &captures->captures[i].functions)
			if (!status && set->parts[i].stored.source &&
			    merged_function(captures, function) == result->function)
				status = gather(&captures->captures[i], function, &set->parts[i],
						&calls, result, err);
	result->calls_compared = calls.count;
	if (!status && calls.count && judge(set, &calls, result))
		return fail_no_memory(err);
	return status;
}

int edge_contrasts_find(const struct capture_set *captures, const struct edge_set *set,
			contrast_list *contrasts, struct error *err)
{
	if (vec_reserve(contrasts, captures->merged.functions.count))
		return fail_no_memory(err);
	vec_for_each(function, &captures->merged.functions) {
		struct function_contrasts result = { .function = function };
		int status =
			function->calls_seen ? contrast_function(captures, set, &result, err) : 0;

		if (result.calls_compared || result.calls_left_out)
			contrasts->items[contrasts->count++] = result;
		if (status)
			return status;
	}
	return 0;
}

void edge_contrasts_free(contrast_list *contrasts)
{
	vec_for_each(function, contrasts)
		vec_free(&function->edges);
	vec_free(contrasts);
}
