/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>

#include "kernel/perf_events.h"

/* A perf event on every CPU, which runs a BPF program at a steady rate. */
struct sampling_clock {
	const char *event; /* "cycles" or "cpu-clock" */
	uint64_t frequency_hz;
	descriptor_list events;
	VEC(struct clock_notices) notices;
};

struct clock_notices {
	struct perf_ring ring;
	pid_t throttled_pid; /* what ran when the kernel paused the event, or 0 */
	int64_t throttled_ns;
};

bool sampling_clock_is_allowed(void);
bool sampling_clock_has_cycles(void);

/*
 * Events a second on a busy core. 0 if the event cannot drive a clock, as with a PMU that a
 * hypervisor only pretends to have, or whose interrupts it does not deliver.
 */
double sampling_clock_event_rate(uint32_t type, uint64_t config);

/* The lower of the kernel's limit and our own. */
uint64_t sampling_clock_most_hz(void);

/* Opens it stopped, on cycles if allowed and possible. Close it after a failure too. */
int sampling_clock_open(struct sampling_clock *clock, uint64_t frequency_hz, bool may_use_cycles,
			int program, struct error *err);
void sampling_clock_close(struct sampling_clock *clock);

int sampling_clock_start(struct sampling_clock *clock, struct error *err);

/* No program is running when this returns. */
void sampling_clock_stop(struct sampling_clock *clock);

typedef void throttle_handler(void *context, pid_t pid, uint64_t ticks);

/* Tells of the ticks that the kernel has withheld since the last call, and what was running. */
void sampling_clock_read_throttles(struct sampling_clock *clock, throttle_handler *handler,
				   void *context);
