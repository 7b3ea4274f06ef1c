/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>

#include "kernel/perf_events.h"

/* Intel's Branch Trace Store, as the kernel's `intel_bts` PMU offers it: one event to a thread. */

#define BTS_MIN_AREA_BYTES (64U << 10)

/* A taken branch, as the CPU writes it. Padding has `from` 0. */
struct bts_record {
	uint64_t from;
	uint64_t to;
	uint64_t flags;
};

/* Positions in the area grow forever. */
struct bts_event {
	int fd;
	struct perf_ring ring;
	const char *area;
	size_t area_bytes;
	uint64_t tail;
	uint64_t released[2]; /* the tails that the kernel was last given, newest first */
	int64_t released_ns;
	int64_t resumed_ns;
	bool ring_was_full;
	bool has_stopped; /* or may have; bts_resume() is due */
};

/* The records that the kernel published at one time, as when the thread left its CPU. */
struct bts_batch {
	uint64_t end;
	int64_t time_ns;
	bool is_cut; /* what the thread did next may be lost */
};

/* Finds the PMU's number. Fails with -ENODEV and the likeliest cause. */
int bts_find(uint32_t *type, struct error *err);

/* It starts disabled. `area_bytes` is a power of two. A failure leaves nothing to close. */
int bts_open(struct bts_event *event, uint32_t type, pid_t tid, size_t area_bytes,
	     struct error *err);
void bts_close(struct bts_event *event);

/* Whether an event of this size can be had, by trying one on the calling thread. */
int bts_check(size_t area_bytes, struct error *err);

void bts_enable(const struct bts_event *event);
/* This publishes all that is recorded. */
void bts_disable(const struct bts_event *event);

/* Takes the next batch, unless it is later than `until_ns`. Read all its records before another. */
bool bts_next_batch(struct bts_event *event, int64_t until_ns, struct bts_batch *batch);

/* The next records of the batch that lie together. Returns their number, or 0 after the last. */
size_t bts_read(struct bts_event *event, const struct bts_batch *batch,
		const struct bts_record **records);

/* Lets the kernel write over all that bts_read() has returned. */
void bts_release(struct bts_event *event);

/* Starts an event that has stopped. Batches from before now are all cut. */
void bts_resume(struct bts_event *event);
