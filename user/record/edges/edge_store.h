/* SPDX-License-Identifier: MIT */
#pragma once

/* The inside of `struct edges`: for its owner, and for a source that finds calls by itself. */

#include "base/intmap.h"
#include "capture/string_pool.h"
#include "record/edges/edge_files.h"
#include "record/edges/edge_trail.h"
#include "record/edges/edges.h"

#define POINT_FILE_SHIFT 52

_Static_assert(MAX_EDGE_FILES <= 1ULL << (64 - POINT_FILE_SHIFT), "a point makes one key");

static inline uint64_t code_point_key(struct code_point point)
{
	return point.address ^ (uint64_t)point.file << POINT_FILE_SHIFT;
}

struct edge {
	struct code_point from;
	struct code_point to;
	uint64_t count;
	uint64_t calls;
	int64_t first_seen_ns;
	enum branch_kind kind;
};

struct edge_site {
	struct code_point at;
	uint64_t target;
	uint64_t taken;
	uint64_t not_taken;
	char *unknown;
	enum branch_kind kind;
};

/* What one call took. */
struct call_path {
	struct pooled_string *ids; /* uint32_t, rising; NULL for none. It has one user's hold. */
	uint32_t flags;
};

struct kept_path {
	int64_t start_ns;
	int64_t end_ns;
	struct call_path path;
	uint32_t tid;
	uint32_t function : 28;
	uint32_t row_flags : ROW_FLAG_COUNT;
};

struct thread_trail {
	pid_t tid;
	int64_t used_ns;
	struct edge_trail trail;
};

struct edge_gap {
	pid_t tid;
	int64_t start_ns;
	int64_t end_ns;
	const char *cause;
};

struct edges {
	const struct branch_options *options;
	struct recording *recording;
	const int64_t *started_ns;
	struct edge_files files;

	struct intmap point_numbers;
	struct intmap ids; /* by the numbers of two points */
	VEC(struct edge) all;
	struct intmap site_numbers;
	VEC(struct edge_site) sites;

	struct edge_marks *marks;
	VEC(struct thread_trail) trails;
	struct intmap trail_positions;
	size_t trail_steps;	     /* their capacities, summed */
	int64_t trails_forgotten_ns; /* a thread without a trail may have had one until then */

	struct string_pool sets;
	VEC(struct kept_path) paths;
	size_t paths_added; /* since those of dropped rows were last let go */

	uint64_t calls;
	uint64_t branches_ignored;
	uint64_t branches_no_room;
	uint64_t branches_lost;
	uint64_t sites_no_room;
	int64_t lost_until_ns;
	VEC(struct edge_gap) gaps;
	uint64_t gap_count;
};

/* All three are borrowed. Reads the ignored captures. Free `*created` after failure too. */
int edges_create(const struct branch_options *options, struct recording *recording,
		 const int64_t *started_ns, struct edges **created, struct error *err);
void edges_free(struct edges *edges);

/* As edges_take(), on the caller's trail and by its clock. */
static inline void edges_take_on(struct edges *edges, struct edge_trail *trail, uint32_t id,
				 int64_t time)
{
	if (id < MAX_EDGES) {
		edges->all.items[id].count++;
		edge_trail_add(trail, edges->marks, id, time);
	} else if (id == EDGE_IGNORED) {
		edges->branches_ignored++;
	} else {
		edges->branches_no_room++;
		trail->forgotten_until = time;
	}
}

/* Counts a call that took what the trail has from `since` on. Keep or release the result. */
struct call_path edges_collect(struct edges *edges, const struct edge_trail *trail, int64_t since);

/* For as long as the recording keeps the row, of which only tid, times and flags are used. */
void edges_keep_path(struct edges *edges, size_t function, const struct row *row,
		     struct call_path path);
void edges_release_path(struct edges *edges, struct call_path path);

/* Lets go of the paths whose rows are no longer kept. */
void edges_prune_paths(struct edges *edges);
void edges_free_paths(struct edges *edges);

/* Stores all as the recording's section. `source` and `reason` say where it came from. */
int edges_save(struct edges *edges, const char *source, const char *reason, struct error *err);
