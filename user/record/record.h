/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"
#include "bpf/counter_events.h"
#include "capture/recording.h"
#include "kernel/event_names.h"
#include "kernel/features.h"
#include "plan/plan.h"
#include "record/governor/last_second.h"
#include "record/session/branch_options.h"
#include "record/session/stack_settings.h"

/* One live capture: record_start(), record_until_stopped(), record_finish(), record_free(). */
struct session;

struct snapshot_options {
	int64_t slower_than_ns; /* 0 if no call triggers one */
	int64_t gap_ns;
	uint64_t keep;
};

struct record_options {
	/* The target: one of these three, or none if there are only tracepoints. */
	pid_t pid;
	const char *binary;
	char **command; /* ends with NULL */

	/* If not 0, record_start() takes this pidfd of `pid`, which may since have changed hands.
	 */
	int held_pidfd;
	const char *user; /* to run the command as, or NULL */
	bool follow;
	/* A pattern with no match yet may get one in a program that the target runs later. */
	bool await_matches;

	const struct probe_request *requests;
	size_t request_count;
	size_t tracepoint_count; /* of the requests that follow those, which no plan sees */
	uint64_t most_state_keys;
	enum return_policy returns;
	struct event counters[MAX_COUNTERS];
	size_t counter_count;

	int64_t slower_than_ns; /* 0 to keep every call */
	double budget_percent;	/* 0 for none */
	/* NULL, or what sessions just before have spent of it for each core; this one adds its own.
	 */
	struct last_second *shared_spending;

	struct branch_options branches;

	struct snapshot_options snapshots;
	uint64_t sample_hz; /* of stack samples; 0 for none */
	enum unwind_method unwind;

	struct recording_limits limits;
	uint64_t buffer_bytes; /* for each CPU; 0 picks a size */
	int64_t duration_ns;   /* 0 for no limit */
	bool show_progress;

	const char *output;  /* or NULL */
	const char *comment; /* or NULL */
	char *const *command_line;
};

static inline struct kernel_traits record_kernel_traits(const struct kernel_features *features)
{
	return (struct kernel_traits){
		.seccomp_blocks_uretprobe =
			!features_have(features, FEATURE_URETPROBE_UNDER_SECCOMP),
		.uretprobe_breaks_shadow_stack =
			!features_have(features, FEATURE_URETPROBE_ON_SHADOW_STACK),
	};
}

/*
 * Returns once every probe is live. `options` is borrowed until record_free(), which is due after a
 * failure too. From here on SIGINT, SIGTERM and SIGHUP only ask for the capture to be finished.
 */
int record_start(const struct record_options *options, struct session **started, struct error *err);

/* Until the duration is over, a signal comes, or the target ends. */
int record_until_stopped(struct session *session, struct error *err);

/* Stops tracing and writes the capture, without waiting for the probes to be detached. */
int record_finish(struct session *session, struct error *err);

/* For a section of the caller's own, until record_finish(). */
struct recording *record_recording(const struct session *session);

const char *record_output_path(const struct session *session);

/* Fails if a pattern that was left to await a match never got one. */
int record_check_patterns(const struct session *session, struct error *err);

/*
 * Waits for the command to end, passing signals on to it, and returns its status as a shell would:
 * 126 or 127 if it could not be run. Returns -1 if uprof did not let it start.
 */
int record_wait_for_command(struct session *session);

void record_free(struct session *session);
