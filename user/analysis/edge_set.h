/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/edge_reader.h"

/* The branch edges of several captures, added up where they are of the same code. */

struct code_place {
	const struct captured_edge_file *file;
	uint64_t address;
	const char *symbol; /* these two may be NULL */
	const char *source;
	uint32_t symbol_offset;
	uint32_t line;
};

struct merged_site {
	struct code_place at;
	struct code_place target; /* its address is 0 unless the branch is direct */
	enum branch_kind kind;
	uint64_t taken;
	uint64_t not_taken;
	const char *unknown; /* why it could not be watched, or NULL */
};

struct merged_edge {
	struct code_place from;
	struct code_place to;
	enum branch_kind kind;
	uint64_t count;
	uint64_t calls;
	const struct merged_site *site; /* or NULL */
};

struct edges_of_capture {
	struct captured_edges stored;
	uint32_t *merged_ids; /* by stored id */
};

/* It starts as zeroes, and borrows the captures. */
struct edge_set {
	const struct capture *captures;
	struct edges_of_capture *parts; /* one for each capture */
	size_t count;
	size_t with_edges;
	const char *source;	       /* "mixed" if the captures differ */
	VEC(struct merged_edge) edges; /* an id is an index; the first capture's stay as they are */
	VEC(struct merged_site) sites;
	uint64_t calls;
	uint64_t branches_ignored;
	uint64_t branches_no_room;
	uint64_t branches_lost;
	uint64_t sites_no_room;
	uint64_t gap_count;
};

/* It is no failure if none has edges. Close the set either way. */
int edge_set_open(struct edge_set *set, const struct capture *captures, size_t count,
		  struct error *err);
void edge_set_close(struct edge_set *set);

/* What one call took. Reused from call to call, and freed with call_edges_free(). */
struct call_edges {
	VEC(uint32_t) ids; /* rising */
	uint32_t flags;	   /* enum path_flag */
};

/* Returns 1 if the call has a set, 0 if not, or -ENOMEM. */
int edge_set_of_call(const struct edge_set *set, const struct capture *capture,
		     const struct row *row, struct call_edges *taken);
void call_edges_free(struct call_edges *taken);

/* Its addresses are run-time ones, which mean nothing in another capture. */
bool place_is_generated(const struct code_place *place);

/* Equal for the same code. */
static inline const char *place_build(const struct code_place *place)
{
	return place->file->build_id ?: place->file->path;
}
