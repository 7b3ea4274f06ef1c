/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

/* The forks, execs, exits and new executable mappings of every process in our pid namespace. */
struct map_events;

enum map_event_kind {
	MAP_EVENT_MAPPED,
	MAP_EVENT_FORKED,
	MAP_EVENT_EXECED,
	MAP_EVENT_MAIN_THREAD_EXITED,
	MAP_EVENT_LOST, /* some, of any process */
};

struct map_event {
	enum map_event_kind kind;
	int64_t time_ns;
	pid_t pid;
	pid_t parent_pid;
	/* Of a mapping. */
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	dev_t device;
	uint64_t inode;
	const char *name; /* much as in /proc/PID/maps */
};

/* Free them after a failure too. */
int map_events_open(struct map_events **opened, struct error *err);
void map_events_free(struct map_events *events);

/* The oldest event from before `until_ns`, or NULL. It lasts until the next call. */
const struct map_event *map_events_next(struct map_events *events, int64_t until_ns);
