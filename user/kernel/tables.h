/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/procfs.h"
#include "base/vec.h"
#include "bpf/events.h"
#include "kernel/tracer.h"

/* Reads and writes the tracer's maps. Functions that return int give 0 or a negative errno. */

struct stored_frame {
	struct frame_key key;
	struct site_frame frame;
};

typedef VEC(struct stored_frame) frame_list;

struct thread_view {
	struct thread_snapshot thread;
	size_t first_pending; /* in the same snapshot's `pending` */
};

struct threads_snapshot {
	VEC(struct thread_view) threads;
	VEC(struct pending_return) pending;
};

int tables_add_process(struct tracer *tracer, pid_t pid, bool may_hold);
void tables_remove_process(struct tracer *tracer, pid_t pid);
/* The kernel side removes a process as it exits, before its pid can be used again. */
bool tables_have_process(const struct tracer *tracer, pid_t pid);
int tables_list_processes(const struct tracer *tracer, pid_list *pids);
int tables_set_verdict(struct tracer *tracer, pid_t pid, const struct process_verdict *verdict);

int tables_add_indirect_jump(struct tracer *tracer, uint64_t cookie,
			     const struct indirect_jump *jump);
int tables_add_epilogues(struct tracer *tracer, uint64_t cookie, const struct epilogues *epilogues);
int tables_add_probed_code(struct tracer *tracer, const struct code_address *code);

int tables_store_operations(struct tracer *tracer, uint32_t first,
			    const struct operation *operations, size_t count);
int tables_set_program(struct tracer *tracer, uint32_t function,
		       const struct function_program *program);

/* For the first `count` functions. */
int tables_read_counts(const struct tracer *tracer, struct call_counts *counts, size_t count);

int tables_list_frames(const struct tracer *tracer, frame_list *frames);
/* False if the kernel side closed it first. */
bool tables_remove_frame(struct tracer *tracer, const struct frame_key *key,
			 struct site_frame *removed);

/* Frees what a removed frame had sampled; `id` is its `samples_id`. */
void tables_forget_samples(struct tracer *tracer, uint64_t id);

/* Free the snapshot after a failure too. */
int tables_snapshot_threads(const struct tracer *tracer, struct threads_snapshot *snapshot);
void threads_snapshot_free(struct threads_snapshot *snapshot);
