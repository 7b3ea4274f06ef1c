/* SPDX-License-Identifier: MIT */
#pragma once

/* The inside of a recording, for the writer. Every string is owned. */

#include "base/intmap.h"
#include "base/vec.h"
#include "capture/checksum.h"
#include "capture/counter_totals.h"
#include "capture/recording.h"
#include "capture/ring.h"
#include "capture/slow_heap.h"
#include "capture/statistics.h"
#include "capture/string_pool.h"

struct open_call {
	int64_t tid;
	int64_t pid;
	int64_t depth;
	int64_t start_ns;
};

/* What only a function with a shape has. */
struct recorded_shape {
	struct function_shape given;
	unsigned int string_columns; /* a bit for each */
	struct string_pool strings;
	uint64_t unread[ROW_SAMPLE_FLAG_COUNT];
	uint64_t strings_not_kept; /* these are among the unread */
	struct counter_totals totals[ROW_SAMPLE_FLAG_COUNT];
};

/* What only a function whose ring has wrapped has. Rows come here as they leave the ring. */
struct dropped_calls {
	struct call_statistics statistics;
	struct slow_heap slowest;
	bool slowest_failed; /* for lack of memory */
};

struct recorded_function {
	struct ring ring;
	uint64_t calls_seen;
	struct dropped_calls *dropped;
	struct recorded_shape *shape;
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

struct recorded_section {
	const char *name;
	struct json_t *facts;
	void *content; /* or NULL */
	size_t bytes;
};

struct recording {
	struct recording_limits limits;
	struct checksum_memory *checksums; /* borrowed, or NULL */
	uint64_t spare_bytes;		   /* for rings, under the memory cap */
	uint64_t string_bytes;
	VEC(size_t) string_functions; /* those that have a string column */
	size_t string_donor; /* the function that gives up rows when strings are at their cap */
	unsigned int donations_left; /* before the donor is chosen anew */
	size_t called_functions;
	VEC(struct recorded_function) functions;
	VEC(struct recorded_error) errors;
	VEC(struct blind_interval) blind_intervals;
	uint64_t blind_interval_count;
	VEC(struct recorded_thread) threads;
	struct intmap thread_by_tid;
	VEC(struct recorded_source) sources;
	VEC(struct recorded_section) sections;
};

static inline size_t slowest_count(const struct recorded_function *function)
{
	const struct dropped_calls *dropped = function->dropped;

	return dropped && !dropped->slowest_failed ? dropped->slowest.rows.count : 0;
}

/* Frees all that rows and shapes have added to a function. */
void recorded_function_free_rows(struct recorded_function *function);

/* Of every call seen. Returns 0 or -ENOMEM; the caller frees `statistics` either way. */
int recorded_function_statistics(const struct recorded_function *function,
				 struct call_statistics *statistics);
