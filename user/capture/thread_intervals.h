/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vec.h"

struct thread_interval {
	int64_t tid;
	int64_t start_ns;
	int64_t end_ns;
};

typedef VEC(struct thread_interval) thread_interval_list;

/* Sorts by thread and then start, and merges those that overlap. */
void thread_intervals_merge(thread_interval_list *intervals);

/* Whether one of the merged `intervals` holds all of `inner`. */
bool thread_intervals_hold(const thread_interval_list *intervals, struct thread_interval inner);
