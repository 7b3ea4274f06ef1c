/* SPDX-License-Identifier: MIT */
#pragma once

/* The inside of a recording, for the writer. Every string is owned. */

#include "base/intmap.h"
#include "base/vec.h"
#include "capture/checksum.h"
#include "capture/recording.h"
#include "capture/ring.h"
#include "capture/statistics.h"

struct open_call {
	int64_t tid;
	int64_t pid;
	int64_t depth;
	int64_t start_ns;
};

struct recorded_function {
	struct ring ring;
	uint64_t calls_seen;
	/* A row is summed up as it leaves the ring, so a ring that never wraps needs no histograms.
	 */
	struct call_statistics *dropped;
	bool wrapped;
	bool statistics_failed; /* for lack of memory */
	char *label;
	struct function_facts facts;
	VEC(struct open_call) open_calls;
};

struct recorded_error {
	char *cause;
	char *advice;
	uint64_t count;
};

struct recorded_thread {
	int64_t tid;
	char *name;
};

struct recorded_source {
	char *path;
	struct checksum checksum; /* empty if the file was too large */
};

struct recording {
	struct recording_limits limits;
	uint64_t spare_rows; /* under the memory cap */
	size_t called_functions;
	VEC(struct recorded_function) functions;
	VEC(struct recorded_error) errors;
	VEC(struct blind_interval) blind_intervals;
	uint64_t blind_interval_count;
	VEC(struct recorded_thread) threads;
	struct intmap thread_by_tid;
	VEC(struct recorded_source) sources;
};

/* Of every call seen. Returns 0 or -ENOMEM; the caller frees `statistics` either way. */
int recorded_function_statistics(const struct recorded_function *function,
				 struct call_statistics *statistics);
