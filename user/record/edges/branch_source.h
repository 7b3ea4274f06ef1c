/* SPDX-License-Identifier: MIT */
#pragma once

#include "record/edges/edges.h"
#include "record/mappings/address_spaces.h"
#include "record/session/recorder.h"

/* A way to learn of taken branches, which it feeds to the edges: probes, or BTS. */
struct branch_source {
	const char *name;
	struct recorder hooks; /* any may be NULL; `is_wanted` is not asked */
	/* Each row, as it is read. `function` is numbered as in the recording. */
	void (*take_row)(struct session *session, size_t function, const struct row *row);
};

/* The state of the recorder of branches. */
struct branches {
	const struct branch_source *source;
	struct error reason; /* for that source */
	struct edges *edges;
	/* From other modules' numbers of files to ours. */
	struct intmap planned_files;
	struct intmap mapped_files;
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
