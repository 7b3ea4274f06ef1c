// SPDX-License-Identifier: MIT

/* Makes room in the timeline of stack samples. */

#include <sys/param.h>

#include "base/cleanup.h"
#include "base/sorted.h"
#include "capture/recording_state.h"
#include "capture/stack_tally.h"

/* The rest is for what comes before the next trim. */
#define TRIM_AT (MAX_TIMELINE_SAMPLES / 8 * 7)
#define MAX_SPARED (MAX_TIMELINE_SAMPLES / 8)

struct slow_interval {
	struct thread_interval interval;
	size_t rank; /* among its function's */
};

typedef VEC(struct slow_interval) slow_interval_list;

struct old_sample {
	int64_t time_ns;
	uint32_t tid;
	uint32_t position : 31; /* in the timeline */
	uint32_t is_spared : 1;
};

typedef VEC(struct old_sample) old_sample_list;

static int compare_lengths(const void *a, const void *b)
{
	const struct thread_interval *left = a, *right = b;
	int64_t longer_by = (left->end_ns - left->start_ns) - (right->end_ns - right->start_ns);

	return (longer_by < 0) - (longer_by > 0);
}

static int compare_ranks(const void *a, const void *b)
{
	const struct slow_interval *left = a, *right = b;

	return (left->rank > right->rank) - (left->rank < right->rank);
}

static int compare_samples(const void *a, const void *b)
{
	const struct old_sample *left = a, *right = b;

	if (left->tid != right->tid)
		return left->tid < right->tid ? -1 : 1;
	return (left->time_ns > right->time_ns) - (left->time_ns < right->time_ns);
}

static void add_rows(slow_interval_list *calls, const struct slow_heap *heap)
{
	for (size_t i = 0; i < heap->rows.count; i++) {
		const struct row *row = heap->rows.items[i];

		if (vec_push(calls,
			     (struct slow_interval){ { row->tid, row->start_ns, row->end_ns }, 0 }))
			return;
	}
}

/* Those that have left the ring, and those in it that may follow them. */
static void add_slowest(slow_interval_list *calls, const struct recorded_function *function,
			size_t most)
{
	auto_cleanup(slow_heap_free) struct slow_heap retained = { 0 };
	size_t first = calls->count;

	for (size_t i = 0; most && i < function->ring.count; i++) {
		const struct row *row = ring_at(&function->ring, i);

		if (row_knows_wall(row) && row_wall_ns(row) >= retained.floor_ns &&
		    slow_heap_add(&retained, most, row, sizeof(*row)))
			break;
	}
	add_rows(calls, &retained);
	if (slowest_count(function))
		add_rows(calls, &function->dropped->slowest);
	if (calls->count == first)
		return;
	qsort(calls->items + first, calls->count - first, sizeof(*calls->items), compare_lengths);
	for (size_t i = first; i < calls->count; i++)
		calls->items[i].rank = i - first;
}

static size_t first_from(const old_sample_list *old, int64_t tid, int64_t time_ns)
{
	const struct old_sample wanted = { .time_ns = time_ns, .tid = tid };
	size_t low = 0, high = old->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (compare_samples(&old->items[middle], &wanted) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Each function's slowest call goes first, so that one function cannot take all the room. */
static void spare(const struct stack_data *data, const slow_interval_list *calls, int64_t cut_ns,
		  old_sample_list *old, thread_interval_list *kept)
{
	size_t room = MAX_SPARED;

	vec_for_each(call, calls) {
		struct thread_interval interval = call->interval;
		size_t first = first_from(old, interval.tid, interval.start_ns);
		size_t end = first_from(old, interval.tid, interval.end_ns + 1);

		if (interval.start_ns >= cut_ns || end - first > room ||
		    !stack_timeline_covers(data, interval) || vec_push(kept, interval))
			continue;
		for (size_t i = first; i < end; i++) {
			room -= !old->items[i].is_spared;
			old->items[i].is_spared = true;
		}
	}
}

static int list_old(const struct stack_data *data, int64_t cut_ns, old_sample_list *old)
{
	for (size_t i = 0; i < data->timeline.count; i++) {
		const struct stack_moment *moment = &data->timeline.items[i];
		struct old_sample sample = { moment->time_ns,
					     data->threads.items[moment->thread].tid, i, false };

		if (moment->time_ns < cut_ns && vec_push(old, sample))
			return -ENOMEM;
	}
	vec_sort(old, compare_samples);
	return 0;
}

void stack_timeline_trim(struct stack_data *data, const struct recording *recording)
{
	auto_vec slow_interval_list calls = { 0 };
	auto_vec old_sample_list old = { 0 };
	thread_interval_list kept = { 0 };
	size_t count = 0;

	if (data->timeline.count < TRIM_AT)
		return;

	int64_t cut_ns = MAX(data->timeline.items[data->timeline.count / 2].time_ns + 1,
			     data->timeline_from_ns);

	if (list_old(data, cut_ns, &old))
		return;
	vec_for_each(function, &recording->functions)
		add_slowest(&calls, function, recording->limits.slowest);
	vec_sort(&calls, compare_ranks);
	spare(data, &calls, cut_ns, &old, &kept);
	vec_for_each(sample, &old)
		if (!sample->is_spared)
			data->timeline.items[sample->position].node = STACK_ROOT;
	vec_for_each(moment, &data->timeline)
		if (moment->node != STACK_ROOT)
			data->timeline.items[count++] = *moment;
	data->timeline.count = count;
	data->timeline_from_ns = cut_ns;
	thread_intervals_merge(&kept);
	vec_free(&data->kept_intervals);
	data->kept_intervals = kept;
}
