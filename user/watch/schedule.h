/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdint.h>

#include "base/clock.h"

/* Unlike CLOCK_MONOTONIC, it runs on while the machine is suspended. */
#define SCHEDULE_CLOCK CLOCK_BOOTTIME

/* Window n belongs to the period that starts at origin + n * period, whatever came before it. */
struct schedule {
	int64_t period_ns;
	int64_t duration_ns;
	int64_t jitter_ns; /* with the duration, at most the period */
	int64_t origin_ns;
	uint64_t next;	/* the number of the window to come */
	int64_t due_ns; /* its start */
};

static inline int64_t schedule_now_ns(void)
{
	return clock_ns(SCHEDULE_CLOCK);
}

void schedule_start(struct schedule *schedule, int64_t now_ns);
void schedule_advance(struct schedule *schedule);

/* From this time on, the window to come is too late to start. */
int64_t schedule_missed_ns(const struct schedule *schedule);

/* Passes over the windows that are too late to start, and returns how many. */
uint64_t schedule_skip_missed(struct schedule *schedule, int64_t now_ns);

/* How long to trace in the window to come, if its probes are live at `armed_ns`. */
int64_t schedule_length_ns(const struct schedule *schedule, int64_t armed_ns);
