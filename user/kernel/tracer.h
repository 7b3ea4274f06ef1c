/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "bpf/events.h"
#include "kernel/buffers.h"
#include "kernel/event_names.h"
#include "kernel/features.h"

/* The loaded BPF programs, with their scheduler and process tracepoints attached. */
struct tracer;

struct tracer_options {
	enum link_kind link_kind;
	bool every_process;
	bool follow_children;
	bool seccomp_blocks_uretprobe;
	bool sampling;	   /* some function will have a program */
	bool only_follows; /* no function is timed, so context switches need not be */
	bool probing_branches;
	bool metering;		      /* see kernel/meter.h */
	bool tracepoints;	      /* some state has one as its source */
	const struct event *counters; /* borrowed */
	size_t counter_count;
	uint64_t slower_than_ns;
	uint32_t function_capacity;
	uint64_t buffer_bytes; /* as for buffers_create() */
};

enum probe_program {
	PROGRAM_ENTRY,
	PROGRAM_RETURN,
	PROGRAM_SESSION,
	PROGRAM_SITE,
	PROGRAM_LOADER,
	PROGRAM_BRANCH,
	PROGRAM_COUNT,
};

/* Free the tracer after a failure too. */
int tracer_open(const struct tracer_options *options, struct tracer **opened, struct error *err);
void tracer_free(struct tracer *tracer);

/* Returns the program's descriptor, which stays the tracer's. */
int tracer_program(struct tracer *tracer, enum link_kind kind, enum probe_program program,
		   struct error *err);

struct buffers *tracer_buffers(const struct tracer *tracer);
volatile struct controls *tracer_controls(const struct tracer *tracer);

/* For a forked child: its controls become these, shared with nobody. Returns 0 or -ENOMEM. */
int tracer_freeze_controls(struct tracer *tracer, const struct controls *controls);

/* Keeps thread CPU time true while NTP steers the monotonic clock. Call it often. */
void tracer_sync_clocks(struct tracer *tracer);

/* Returns once every program that was running has finished. */
void tracer_wait_for_programs(struct tracer *tracer);

/* Readable when tracer_next_event() has one. */
int tracer_event_fd(const struct tracer *tracer);
bool tracer_has_event(struct tracer *tracer);
bool tracer_next_event(struct tracer *tracer, struct process_event *event);
