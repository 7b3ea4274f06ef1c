/* SPDX-License-Identifier: MIT */
#pragma once

#include "record/bts/bts_cutter.h"
#include "record/edges/branch_source.h"

/* One thread's BTS event, and the reading of it. */

/* What the threads of a process share. */
struct bts_process {
	struct session *session;
	pid_t pid;
	size_t threads;
	const struct address_space *space; /* only while a batch is read */
	uint64_t space_id;		   /* these two are what `steps` were worked out for */
	int64_t mapped_ns;
	struct bts_steps steps;
};

struct bts_thread {
	struct bts_process *process;
	pid_t tid;
	struct bts_event event; /* its `area` is NULL while the thread has none */
	struct bts_cutter cutter;
	struct bts_matcher matcher;
	uint64_t space_id;
	int64_t read_until_ns;
	int64_t blind_since_ns;	 /* or 0 */
	const char *blind_cause; /* a literal */
	bool wants_room;	 /* for an area, under the cap on all */
	bool has_ended;
	bool has_execed;
};

/* NULL without memory. */
struct bts_process *bts_process_create(struct session *session, const struct bts_probes *probes,
				       pid_t pid);
void bts_process_free(struct bts_process *process);

/* It starts blind, since `since_ns` or, if that is 0, since the probes are armed. */
struct bts_thread *bts_thread_create(struct bts_process *process, pid_t tid, int64_t since_ns);
void bts_thread_free(struct bts_thread *thread);

/* Tries smaller areas if there is no memory for this one. */
int bts_thread_trace(struct bts_thread *thread, uint32_t type, size_t area_bytes,
		     struct error *err);

void bts_thread_take_row(struct bts_thread *thread, size_t function, const struct row *row);

/*
 * Reads what was recorded until `until_ns`, by when all rows must be in, and resumes tracing if it
 * had stopped. Calls that ended by `rowless_until_ns` may have made no row.
 */
void bts_thread_drain(struct bts_thread *thread, int64_t until_ns, int64_t rowless_until_ns);

/* After the last drain: gives every waiting row its answer, and records any blind time. */
void bts_thread_finish(struct bts_thread *thread, int64_t now_ns, int64_t rowless_until_ns);
