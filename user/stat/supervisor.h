/* SPDX-License-Identifier: MIT */
#pragma once

#include "record/target/signals.h"
#include "stat/request.h"

/*
 * The process between uprof and one run of a command. The kernel counts the memory that a process
 * had before its exec towards its peak, so the command cannot come straight from uprof. A fresh
 * fork holds only uprof's written pages, and starts the command by vfork, which copies nothing.
 */

/* From uprof. It is not SIGTERM, which tells a supervisor that its whole group was signalled. */
#define SUPERVISOR_STOP_SIGNAL SIGRTMIN

struct assignment {
	const char *path;
	char *const *words;
	char *const *environment;
	const cpu_set_t *cpus; /* or NULL */
	struct perf_event_attr *events;
	size_t event_count;
	int streams[3];
	const struct signals *signals;
	pid_t parent;
};

/* As read from a perf event; all zeroes if it could not be opened. */
struct event_reading {
	uint64_t value;
	uint64_t enabled_ns;
	uint64_t running_ns;
};

struct outcome {
	bool is_complete;   /* the command ran to its end, or could not be started */
	bool was_suspended; /* as by Ctrl-Z, which spoils its times */
	bool peak_is_bound; /* the command's own peak is no more than `peak_bytes` */
	int start_error;    /* a positive errno, or 0 */
	pid_t pid;
	int wait_status;
	int64_t wall_ns;
	int64_t user_ns;
	int64_t system_ns;
	uint64_t peak_bytes;
	struct event_reading readings[MAX_EVENTS_PER_RUN];
};

/*
 * Call it in a new child, with SUPERVISOR_STOP_SIGNAL blocked. That, a signal that stops uprof or
 * uprof's death makes it end all that it started.
 */
_Noreturn void supervise(const struct assignment *assignment, struct outcome *outcome);
