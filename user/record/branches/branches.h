/* SPDX-License-Identifier: MIT */
#pragma once

#include "record/edges/edges.h"
#include "record/mappings/address_spaces.h"
#include "record/recorder.h"

/* --branches: the recorder that chooses a source, drives it, and stores what it feeds. */
extern const struct recorder branches_recorder;

struct branch_source {
	const char *name;
	struct recorder hooks; /* any may be NULL; `is_wanted` is not asked */
	/* Each row of a function, as it is read. If NULL, the row goes to edges_end_call(). */
	void (*take_row)(struct session *session, size_t function, const struct row *row);
};

/* These are for a source, from its `open` on. */

struct edges *branches_edges(const struct session *session);

/* An address in one of the plan's files. False without memory. */
bool branches_planned_point(struct session *session, size_t file, uint64_t address,
			    struct code_point *point);

/* A run-time address. False for the kernel, the zero page and uprobes' own page. */
bool branches_locate(struct session *session, pid_t pid, uint64_t address, int64_t time_ns,
		     struct code_point *point);

/* The same, where the run-time `address` is already known to be at `place`. */
struct code_point branches_mapped_point(struct session *session, pid_t pid,
					const struct code_place *place, uint64_t address);

/* For the consumer. `function` is as in the recording. */
void branches_take_row(struct session *session, size_t function, const struct row *row);
