// SPDX-License-Identifier: MIT
#include "capture/thread_intervals.h"

#include <sys/param.h>

static int compare_intervals(const void *a, const void *b)
{
	const struct thread_interval *left = a, *right = b;

	if (left->tid != right->tid)
		return left->tid < right->tid ? -1 : 1;
	return (left->start_ns > right->start_ns) - (left->start_ns < right->start_ns);
}

void thread_intervals_merge(thread_interval_list *intervals)
{
	struct thread_interval *last = intervals->items;

	if (!intervals->count)
		return;
	qsort(intervals->items, intervals->count, sizeof(*last), compare_intervals);
	for (size_t i = 1; i < intervals->count; i++) {
		const struct thread_interval *next = &intervals->items[i];

		if (next->tid == last->tid && next->start_ns <= last->end_ns)
			last->end_ns = MAX(last->end_ns, next->end_ns);
		else
			*++last = *next;
	}
	intervals->count = last + 1 - intervals->items;
}

bool thread_intervals_hold(const thread_interval_list *intervals, struct thread_interval inner)
{
	size_t low = 0, high = intervals->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (compare_intervals(&intervals->items[middle], &inner) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low && intervals->items[low - 1].tid == inner.tid &&
	       intervals->items[low - 1].end_ns >= inner.end_ns;
}
