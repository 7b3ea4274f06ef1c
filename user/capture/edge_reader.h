/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/edge_format.h"
#include "capture/sections.h"

/* The same code has the same build-id, or without one, the same path. */
struct captured_edge_file {
	const char *path; /* "[generated]" for code in no file, whose addresses are run-time ones */
	const char *build_id; /* or NULL */
};

/* An interval in which branches went unrecorded. */
struct captured_gap {
	uint64_t tid; /* 0 for all threads */
	int64_t start_ns;
	int64_t end_ns;
	const char *cause;
};

/*
 * The section `edges`, checked: every file number, string offset, kind and id in it can be used as
 * it is. Strings are valid UTF-8 and may hold control codes.
 */
struct captured_edges {
	const char *source; /* "bts" or "probes"; NULL if the capture has no edges */
	const char *reason; /* why that one */
	VEC(struct captured_edge_file) files;
	VEC(const char *) ignored_files; /* as the two options gave them */
	VEC(const char *) ignored_captures;

	const struct stored_edge *edges; /* an id is an index */
	size_t edge_count;
	const struct stored_site *sites; /* by file and address */
	size_t site_count;
	const struct stored_path *paths;
	size_t path_count;

	uint64_t calls;		   /* those that each edge's `calls` is a part of */
	uint64_t branches_ignored; /* takings of edges that an option left out */
	uint64_t branches_no_room; /* takings of edges that the table had no room for */
	uint64_t branches_lost;	   /* known to be; gaps lose an unknown number more */
	uint64_t sites_no_room;	   /* not 0 if some are missing */
	VEC(struct captured_gap) gaps;
	uint64_t gap_count; /* those not listed too */

	const uint32_t *ids;
	size_t id_count;
	const char *text;
	size_t text_bytes;
	struct section section;
};

/* The caller closes `edges`, after failure too and before the capture, and does not move it. */
int captured_edges_open(const struct capture *capture, struct captured_edges *edges,
			struct error *err);
void captured_edges_close(struct captured_edges *edges);

/* A place's `symbol` or `source`, or a site's `unknown`. NULL if it has none. */
static inline const char *captured_edges_text(const struct captured_edges *edges, uint32_t offset)
{
	return offset ? edges->text + offset : NULL;
}

/* The path of a retained or slowest call. NULL if it has none, as a span has not. */
const struct stored_path *captured_edges_path(const struct captured_edges *edges,
					      const struct row *row);

/* Its `id_count` ids, rising. Paths with equal sets have the same `first_id` and `id_count`. */
static inline const uint32_t *captured_path_ids(const struct captured_edges *edges,
						const struct stored_path *path)
{
	return edges->ids + path->first_id;
}

/* The order of paths in the file. */
int stored_path_compare(const void *left, const void *right);

const char *branch_kind_name(enum branch_kind kind);
