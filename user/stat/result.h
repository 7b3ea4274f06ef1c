/* SPDX-License-Identifier: MIT */
#pragma once

#include "analysis/change.h"
#include "capture/distribution.h"
#include "stat/job.h"
#include "stat/matrix.h"

/* What `uprof stat` has measured. */

#define STAT_FORMAT_VERSION 1
#define MULTIPLEXED_REASON \
	"runs in which it was not on the PMU throughout are left out; lower --events-per-run, or pin to one kind of core with --cpu"

enum event_status {
	EVENT_COUNTED,
	EVENT_NOT_SUPPORTED,
	EVENT_NOT_PERMITTED,
};

struct planned_event {
	struct event event; /* `user_only` is set too if the kernel allows no more */
	bool was_narrowed;  /* that is why */
	enum event_status status;
	const char *reason; /* if it cannot be counted */
	size_t pass;	    /* which of a round's runs counts it, and its place there */
	size_t place;
};

/* A run that ended well. */
struct timed_run {
	size_t benchmark;
	enum tool tool;
	size_t pass;
	struct outcome outcome;
};

struct stat_failure {
	const char *stage; /* NULL if there is no failure */
	int exit_status;   /* as a shell gives it */
	int signal_number; /* or 0 */
	char *message;
	char *error_output;
};

struct findings {
	struct stat_failure failure;
	bool has_instructions;
	uint64_t instructions;
	uint64_t uncounted_processes; /* under callgrind, those that left no total */
	bool lacks_start;	      /* the command exec'd, and callgrind began afresh */
	char *executable;
	uint64_t text_bytes;
	const char *no_text_reason; /* NULL if the size is known, or `executable` is NULL too */
};

struct stat_result {
	const struct stat_request *request;
	benchmark_list benchmarks;
	struct findings *findings; /* for each benchmark */
	struct planned_event events[MAX_EVENTS];
	size_t event_count;
	size_t passes;
	struct timed_run *runs; /* in the order they were made */
	size_t run_count;
	size_t run_capacity;
	int64_t started_realtime_ns;
	int stop_signal;
};

/* Something that each run has a value of. Those from QUANTITY_EVENT on are the events. */
enum {
	QUANTITY_WALL,
	QUANTITY_USER,
	QUANTITY_SYSTEM,
	QUANTITY_PEAK,
	QUANTITY_EVENT,
};

/* Call it once the benchmarks and passes are known. */
int result_make_room(struct stat_result *result, struct error *err);
void result_free(struct stat_result *result);

/* False if the run did not measure it, or counted it only for part of the time. */
bool run_value(const struct stat_result *result, const struct timed_run *run, size_t quantity,
	       uint64_t *value);

/* Adds nothing for a command that failed. Returns 0 or -ENOMEM; the caller frees it either way. */
int result_summary(const struct stat_result *result, size_t benchmark, size_t quantity,
		   struct distribution *summary);

/* Whether any run's peak memory is only an upper bound. */
bool result_peak_is_bound(const struct stat_result *result, size_t benchmark);

/* The benchmark that this one is compared with, which may be itself. */
size_t result_baseline(const struct stat_result *result, size_t benchmark);

/* From its baseline's value to its own; false if there is none. */
bool result_change(const struct stat_result *result, size_t benchmark, size_t quantity,
		   struct change *change);

/* What became of an event for one command, and why if it was not counted. */
const char *result_event_status(const struct planned_event *event, uint64_t values);
const char *result_event_reason(const struct stat_result *result, size_t benchmark,
				const struct planned_event *event);
