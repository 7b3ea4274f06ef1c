// SPDX-License-Identifier: MIT
#include "kernel/map_events.h"

#include <limits.h>
#include <stdio.h>
#include <sys/sysmacros.h>
#include <time.h>

#include "base/procfs.h"
#include "kernel/perf_events.h"

/* About 2,000 mappings, for each CPU. */
#define RING_BYTES (256 << 10)

struct map_events {
	descriptor_list descriptors;
	VEC(struct perf_ring) rings;
	int64_t clock_offset_ns;
	struct map_event event;
	char name[PATH_MAX];
	union perf_record spare;
};

struct mmap_record {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t start, length, offset;
	uint32_t major, minor;
	uint64_t inode, generation;
	uint32_t protection, flags;
	char name[];
};

struct task_record {
	struct perf_event_header header;
	uint32_t pid, parent_pid, tid, parent_tid;
};

int map_events_open(struct map_events **opened, struct error *err)
{
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.sample_id_all = 1,
		.mmap = 1,
		.mmap2 = 1,
		.comm = 1,
		.comm_exec = 1,
		.task = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
	struct map_events *events = *opened = calloc(1, sizeof(*events));
	int status = events ? perf_events_open_on_cpus(&attributes, &events->descriptors) : -ENOMEM;

	status = status ?: vec_reserve(&events->rings, events->descriptors.count);
	for (size_t i = 0; !status && i < events->descriptors.count; i++)
		status = perf_ring_map(&events->rings.items[events->rings.count++],
				       events->descriptors.items[i], RING_BYTES);
	if (status)
		return perf_event_fail(err, status, "watch the target's mappings");
	events->clock_offset_ns = procfs_clock_offset_ns(getpid());
	return 0;
}

void map_events_free(struct map_events *events)
{
	if (!events)
		return;
	vec_for_each(ring, &events->rings)
		perf_ring_unmap(ring);
	vec_free(&events->rings);
	perf_events_close(&events->descriptors);
	free(events);
}

static int64_t time_of(const struct perf_event_header *record)
{
	return ((const int64_t *)record)[record->size / sizeof(int64_t) - 1];
}

static struct perf_ring *oldest_ring(struct map_events *events, int64_t until_ns)
{
	struct perf_ring *oldest = NULL;

	vec_for_each(ring, &events->rings) {
		const struct perf_event_header *record = perf_ring_peek(ring, &events->spare);

		if (record && time_of(record) < until_ns) {
			oldest = ring;
			until_ns = time_of(record);
		}
	}
	return oldest;
}

/* False for what is of no interest: threads, renamings, and other pid namespaces. */
static bool decode(struct map_events *events, const struct perf_event_header *record)
{
	const struct mmap_record *mapped = (const void *)record;
	const struct task_record *task = (const void *)record;
	struct map_event *event = &events->event;

	*event = (struct map_event){ .time_ns = time_of(record) + events->clock_offset_ns,
				     .pid = (pid_t)task->pid };
	switch (record->type) {
	case PERF_RECORD_MMAP2:
		snprintf(events->name, sizeof(events->name), "%s", mapped->name);
		event->kind = MAP_EVENT_MAPPED;
		event->start = mapped->start;
		event->end = mapped->start + mapped->length;
		event->offset = mapped->offset;
		event->device = makedev(mapped->major, mapped->minor);
		event->inode = mapped->inode;
		event->name = events->name;
		return event->pid > 0;
	case PERF_RECORD_FORK:
		event->kind = MAP_EVENT_FORKED;
		event->parent_pid = (pid_t)task->parent_pid;
		return event->pid > 0 && task->pid == task->tid;
	case PERF_RECORD_EXIT:
		event->kind = MAP_EVENT_MAIN_THREAD_EXITED;
		return event->pid > 0 && task->pid == task->tid;
	case PERF_RECORD_COMM:
		event->kind = MAP_EVENT_EXECED;
		return event->pid > 0 && (record->misc & PERF_RECORD_MISC_COMM_EXEC);
	default:
		event->kind = MAP_EVENT_LOST;
		return record->type == PERF_RECORD_LOST;
	}
}

const struct map_event *map_events_next(struct map_events *events, int64_t until_ns)
{
	struct perf_ring *ring;

	while ((ring = oldest_ring(events, until_ns - events->clock_offset_ns))) {
		const struct perf_event_header *record = perf_ring_peek(ring, &events->spare);
		bool is_wanted = decode(events, record);

		perf_ring_skip(ring, record);
		if (is_wanted)
			return &events->event;
	}
	return NULL;
}
