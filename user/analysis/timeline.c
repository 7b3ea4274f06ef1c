// SPDX-License-Identifier: MIT
#include "analysis/timeline.h"

#include <string.h>
#include <sys/param.h>

#include "base/cleanup.h"

/* Shared out by each ring's size, so that thousands of functions need little memory. */
#define BUFFERED_ROWS 65536
#define FEWEST_LANE_ROWS 16
#define MAX_LANE_ROWS 1024

/* One function's rows, or all the open calls. */
struct timeline_lane {
	const struct captured_function *function;
	uint64_t unread;
	size_t capacity;
	size_t count;
	struct timed_call *calls; /* the last comes first */
	int64_t *columns;
};

/* Calls that end together, as when an exception leaves them, come outermost first. */
static bool comes_before(const struct timed_call *one, const struct timed_call *other)
{
	const struct row *a = &one->row.base;
	const struct row *b = &other->row.base;

	if (a->end_ns != b->end_ns)
		return a->end_ns > b->end_ns;
	if (a->depth != b->depth)
		return a->depth < b->depth;
	return a->start_ns < b->start_ns;
}

static int compare_calls(const void *a, const void *b)
{
	return comes_before(a, b) - comes_before(b, a);
}

/* Calls that end together must be sorted together, so the oldest wait for the next refill. */
static void put_back_ties(struct timeline_lane *lane)
{
	size_t ties = 1;

	while (ties < lane->count &&
	       lane->calls[ties].row.base.end_ns == lane->calls[0].row.base.end_ns)
		ties++;
	if (!lane->unread || ties >= lane->count)
		return;
	lane->unread += ties;
	lane->count -= ties;
	memmove(lane->calls, lane->calls + ties, lane->count * sizeof(*lane->calls));
}

/* The file is open only meanwhile, as there may be more rings than descriptors. */
static int refill(struct timeline_lane *lane, const struct capture *capture, struct error *err)
{
	const struct captured_function *function = lane->function;
	auto_cleanup(row_stream_close) struct row_stream stream = { 0 };
	size_t count = MIN(lane->unread, lane->capacity);
	int status = row_stream_open(&stream, capture, function, err);
	bool is_sorted = true;

	if (status)
		return status;
	lane->unread -= count;
	stream.sequence += lane->unread;
	for (size_t i = 0; i < count; i++) {
		struct timed_call *call = &lane->calls[i];
		int64_t *kept = lane->columns ? lane->columns + i * function->columns : NULL;

		status = row_stream_next(&stream, &call->row, err);
		if (status < 0)
			return status;
		if (kept)
			memcpy(kept, call->row.columns, function->columns * sizeof(*kept));
		call->row.columns = kept;
		call->function = function;
		is_sorted = is_sorted && !(i && comes_before(call - 1, call));
	}
	lane->count = count;
	put_back_ties(lane);
	if (!is_sorted)
		qsort(lane->calls, lane->count, sizeof(*lane->calls), compare_calls);
	return 0;
}

static struct timeline_lane *add_lane(struct timeline *timeline, size_t capacity)
{
	struct timeline_lane *lane = &timeline->lanes.items[timeline->lanes.count++];

	*lane = (struct timeline_lane){ .capacity = capacity };
	lane->calls = calloc(capacity, sizeof(*lane->calls));
	timeline->heap.items[timeline->heap.count++] = lane;
	return lane->calls ? lane : NULL;
}

static int add_ring(struct timeline *timeline, const struct captured_function *function,
		    uint64_t all_rows, struct error *err)
{
	size_t share = (size_t)(BUFFERED_ROWS * (double)function->rows_retained / (double)all_rows);
	size_t capacity = MIN(MAX(share, FEWEST_LANE_ROWS), MAX_LANE_ROWS);
	struct timeline_lane *lane = add_lane(timeline, MIN(capacity, function->rows_retained));

	if (!lane)
		return fail_no_memory(err);
	lane->function = function;
	lane->unread = function->rows_retained;
	if (function->samples.count) {
		lane->columns = calloc(lane->capacity, function->columns * sizeof(int64_t));
		if (!lane->columns)
			return fail_no_memory(err);
	}
	return refill(lane, timeline->capture, err);
}

static int add_open_calls(struct timeline *timeline, size_t count, struct error *err)
{
	struct timeline_lane *lane = add_lane(timeline, count);

	if (!lane)
		return fail_no_memory(err);
	vec_for_each(function, &timeline->capture->functions) {
		vec_for_each(open, &function->open_calls) {
			struct timed_call *call = &lane->calls[lane->count++];

			*call = (struct timed_call){ function, { .base = *open }, true };
			call->row.base.end_ns = MAX(timeline->capture->finished_ns, open->start_ns);
			call->row.base.iteration = -1;
			call->row.base.flags = ROW_CPU_UNKNOWN;
		}
	}
	qsort(lane->calls, count, sizeof(*lane->calls), compare_calls);
	return 0;
}

static const struct timed_call *head_of(const struct timeline_lane *lane)
{
	return &lane->calls[lane->count - 1];
}

static void sift_down(struct timeline *timeline, size_t at)
{
	struct timeline_lane **heap = timeline->heap.items;
	struct timeline_lane *lane = heap[at];

	for (size_t child; (child = 2 * at + 1) < timeline->heap.count; at = child) {
		if (child + 1 < timeline->heap.count &&
		    comes_before(head_of(heap[child + 1]), head_of(heap[child])))
			child++;
		if (!comes_before(head_of(heap[child]), head_of(lane)))
			break;
		heap[at] = heap[child];
	}
	heap[at] = lane;
}

int timeline_open(struct timeline *timeline, const struct capture *capture, struct error *err)
{
	uint64_t rows = 0;
	size_t open = 0;
	int status = 0;

	*timeline = (struct timeline){ .capture = capture };
	if (vec_reserve(&timeline->lanes, capture->functions.count + 1) ||
	    vec_reserve(&timeline->heap, capture->functions.count + 1))
		return fail_no_memory(err);
	vec_for_each(function, &capture->functions) {
		rows += function->rows_retained;
		open += function->open_calls.count;
	}
	vec_for_each(function, &capture->functions)
		if (!status && function->rows_retained)
			status = add_ring(timeline, function, rows, err);
	if (!status && open)
		status = add_open_calls(timeline, open, err);
	for (size_t i = timeline->heap.count / 2; !status && i--;)
		sift_down(timeline, i);
	return status;
}

int timeline_open_ring(struct timeline *timeline, const struct capture *capture,
		       const struct captured_function *function, struct error *err)
{
	*timeline = (struct timeline){ .capture = capture };
	if (vec_reserve(&timeline->lanes, 1) || vec_reserve(&timeline->heap, 1))
		return fail_no_memory(err);
	return function->rows_retained ? add_ring(timeline, function, function->rows_retained, err)
				       : 0;
}

void timeline_close(struct timeline *timeline)
{
	vec_for_each(lane, &timeline->lanes) {
		free(lane->calls);
		free(lane->columns);
	}
	vec_free(&timeline->lanes);
	vec_free(&timeline->heap);
}

static int drop_head(struct timeline *timeline, struct error *err)
{
	struct timeline_lane *lane = timeline->heap.items[0];
	int status = --lane->count || !lane->unread ? 0 : refill(lane, timeline->capture, err);

	if (!lane->count)
		timeline->heap.items[0] = timeline->heap.items[--timeline->heap.count];
	if (timeline->heap.count)
		sift_down(timeline, 0);
	return status;
}

int timeline_next(struct timeline *timeline, const struct timed_call **call, struct error *err)
{
	int status = timeline->has_begun && timeline->heap.count ? drop_head(timeline, err) : 0;

	timeline->has_begun = true;
	if (status || !timeline->heap.count)
		return status;
	*call = head_of(timeline->heap.items[0]);
	return 1;
}

int whole_window_find(const struct capture *capture, struct whole_window *window, struct error *err)
{
	*window = (struct whole_window){ .from_ns = INT64_MIN };
	vec_for_each(function, &capture->functions) {
		auto_cleanup(row_stream_close) struct row_stream stream = { 0 };
		struct stored_row oldest = { 0 };
		int status;

		if (function->kind == KIND_SPAN || !function->rows_retained ||
		    function->rows_retained == function->calls_seen)
			continue;
		status = row_stream_open(&stream, capture, function, err);
		if (!status)
			status = row_stream_next(&stream, &oldest, err);
		if (status < 0)
			return status;
		if (status && oldest.base.end_ns > window->from_ns)
			*window = (struct whole_window){ oldest.base.end_ns, function };
	}
	return 0;
}
