/* SPDX-License-Identifier: MIT */
#pragma once

/* What a live capture is asked to do. All that it points to is borrowed. */

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "bpf/counter_events.h"
#include "capture/recording.h"
#include "kernel/event_names.h"
#include "kernel/features.h"
#include "plan/plan.h"
#include "record/session/branch_options.h"
#include "record/session/stack_settings.h"

struct last_second;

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

	/* 0, or a pidfd of `pid`, which may since have changed hands. record_start() takes it. */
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
	/* NULL, or what the sessions just before spent of it on each core. This one adds to it. */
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

/* The program's name, for messages and for the capture's own. */
void record_name_program(const struct record_options *options, char *name, size_t size);
