/* SPDX-License-Identifier: MIT */
#pragma once

#include <linux/perf_event.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"
#include "kernel/links.h"

/* Sets the size. Returns a close-on-exec descriptor or a negative errno. */
int perf_event_open(struct perf_event_attr *attributes, pid_t tid, int cpu, int group);

/* Appends one event for each CPU that is online, seeing every process. Close them either way. */
int perf_events_open_on_cpus(struct perf_event_attr *attributes, descriptor_list *events);
void perf_events_close(descriptor_list *events);

/* Returns `status`, explained with its remedy. `purpose` follows "cannot". */
int perf_event_fail(struct error *err, int status, const char *purpose);

/* An event's buffer of records. */
struct perf_ring {
	struct perf_event_mmap_page *page;
	size_t bytes;
	uint64_t tail;
};

/* Holds any record. */
union perf_record {
	struct perf_event_header header;
	uint64_t words[(UINT16_MAX + 1) / sizeof(uint64_t)];
};

/* `bytes` is a power of two, and at least a page. Returns 0 or a negative errno. */
int perf_ring_map(struct perf_ring *ring, int event, size_t bytes);
void perf_ring_unmap(struct perf_ring *ring);

/* The oldest record, or NULL. One that wraps is put together in `spare`. */
const struct perf_event_header *perf_ring_peek(const struct perf_ring *ring,
					       union perf_record *spare);

/* Gives the space of what perf_ring_peek() returned back to the kernel. */
void perf_ring_skip(struct perf_ring *ring, const struct perf_event_header *record);
