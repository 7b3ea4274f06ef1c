// SPDX-License-Identifier: MIT

/* The tables of edges and of sites. */

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "capture/edge_reader.h"
#include "record/edges/edge_store.h"

#define MAX_SITES (1U << 19)
#define MAX_GAPS 1000

static bool number_point(struct edges *edges, struct code_point point, bool may_add,
			 uint64_t *number)
{
	*number = edges->point_numbers.count;
	return intmap_get(&edges->point_numbers, code_point_key(point), number) ||
	       (may_add && !intmap_put(&edges->point_numbers, code_point_key(point), *number));
}

static bool find_pair(struct edges *edges, struct code_point from, struct code_point to,
		      bool may_add, uint64_t *pair)
{
	uint64_t first, second;

	if (!number_point(edges, from, may_add, &first) ||
	    !number_point(edges, to, may_add, &second))
		return false;
	*pair = first << 32 | second;
	return true;
}

static bool is_ignored(const struct edges *edges, struct code_point point)
{
	return edges->files.all.items[point.file]->is_ignored;
}

static char *describe(const struct edges *edges, struct code_point point)
{
	struct edge_file *file = edges->files.all.items[point.file];
	const char *name = text_base_name(file->path);
	uint64_t offset;
	auto_free char *symbol = edge_file_symbol(file, point.address, &offset);

	if (!symbol)
		return text_format("%s:0x%" PRIx64, name, point.address);
	return text_format("%s:0x%" PRIx64 " (%s+0x%" PRIx64 ")", name, point.address, symbol,
			   offset);
}

static void print_edge(const struct edges *edges, size_t id)
{
	const struct edge *edge = &edges->all.items[id];
	auto_free char *from = describe(edges, edge->from);
	auto_free char *to = describe(edges, edge->to);

	log_status("new edge %zu at %.6fs: %s -> %s", id,
		   (double)MAX(edge->first_seen_ns - *edges->started_ns, 0) / NS_PER_SECOND,
		   from ?: "?", to ?: "?");
}

uint32_t edges_id(struct edges *edges, struct code_point from, struct code_point to,
		  enum branch_kind kind, int64_t time_ns)
{
	uint64_t id = edges->all.count, pair;
	bool has_room = id < MAX_EDGES;

	if (is_ignored(edges, from) || is_ignored(edges, to))
		return EDGE_IGNORED;
	if (!find_pair(edges, from, to, has_room, &pair))
		return EDGE_NO_ROOM;
	if (intmap_get(&edges->ids, pair, &id))
		return id;
	if (!has_room || vec_reserve(&edges->all, id + 1) || intmap_put(&edges->ids, pair, id))
		return EDGE_NO_ROOM;
	edges->all.items[edges->all.count++] =
		(struct edge){ from, to, .first_seen_ns = time_ns, .kind = kind };
	if (edges->options->prints_new_edges)
		print_edge(edges, id);
	return id;
}

enum branch_kind branch_kind_of(const struct instruction *instruction)
{
	switch (instruction->flow) {
	case FLOW_JUMP:
		return instruction->condition == BRANCH_ALWAYS ? BRANCH_JUMP : BRANCH_CONDITIONAL;
	case FLOW_INDIRECT_JUMP:
		return BRANCH_INDIRECT_JUMP;
	case FLOW_CALL:
		return BRANCH_CALL;
	case FLOW_INDIRECT_CALL:
		return BRANCH_INDIRECT_CALL;
	case FLOW_RETURN:
		return BRANCH_RETURN;
	default:
		return BRANCH_OTHER;
	}
}

uint32_t edges_site(struct edges *edges, struct code_point at, enum branch_kind kind,
		    uint64_t target)
{
	uint64_t site = edges->sites.count;

	if (is_ignored(edges, at))
		return NO_SITE;
	if (intmap_get(&edges->site_numbers, code_point_key(at), &site))
		return site;
	if (site == MAX_SITES || vec_reserve(&edges->sites, site + 1) ||
	    intmap_put(&edges->site_numbers, code_point_key(at), site)) {
		edges->sites_no_room++;
		return NO_SITE;
	}
	edges->sites.items[edges->sites.count++] = (struct edge_site){ at, target, .kind = kind };
	return site;
}

void edges_count_site(struct edges *edges, uint32_t site, uint64_t taken, uint64_t not_taken)
{
	if (site == NO_SITE)
		return;
	edges->sites.items[site].taken += taken;
	edges->sites.items[site].not_taken += not_taken;
}

void edges_mark_unknown(struct edges *edges, uint32_t site, const char *reason)
{
	if (site != NO_SITE && !edges->sites.items[site].unknown)
		edges->sites.items[site].unknown = strdup(reason);
}

void edges_note_loss(struct edges *edges, uint64_t count, int64_t until_ns)
{
	edges->branches_lost += count;
	edges->lost_until_ns = MAX(edges->lost_until_ns, until_ns);
}

void edges_note_gap(struct edges *edges, pid_t tid, int64_t start_ns, int64_t end_ns,
		    const char *cause)
{
	edges->gap_count++;
	if (edges->gaps.count < MAX_GAPS)
		vec_push(&edges->gaps, (struct edge_gap){ tid, start_ns, end_ns, cause });
}

static int ignore_each(struct edges *edges, const struct captured_edges *seen)
{
	auto_vec VEC(uint32_t) numbers = { 0 };

	vec_for_each(file, &seen->files)
		if (vec_push(&numbers,
			     edge_files_expect(&edges->files, file->path, file->build_id)))
			return -ENOMEM;
	for (size_t i = 0; numbers.count && i < seen->edge_count; i++) {
		const struct stored_edge *edge = &seen->edges[i];
		struct code_point from = { edge->from.address, numbers.items[edge->from.file] };
		struct code_point to = { edge->to.address, numbers.items[edge->to.file] };
		uint64_t pair;

		if (from.file == NO_EDGE_FILE || to.file == NO_EDGE_FILE)
			return -ENOMEM;
		/* Such an address means other code in another run. */
		if (from.file == GENERATED_FILE || to.file == GENERATED_FILE)
			continue;
		if (!find_pair(edges, from, to, true, &pair) ||
		    intmap_put(&edges->ids, pair, EDGE_IGNORED))
			return -ENOMEM;
	}
	return 0;
}

static int ignore_capture(struct edges *edges, const char *path, struct error *err)
{
	auto_cleanup(capture_close) struct capture capture;
	auto_cleanup(captured_edges_close) struct captured_edges seen = { 0 };
	int status = capture_open(path, CHECK_MANIFEST, &capture, err);

	if (!status)
		status = captured_edges_open(&capture, &seen, err);
	if (status)
		return fail(err, status, "--ignore-edges: %s", err->message);
	if (!seen.source)
		return fail(err, -ENODATA,
			    "--ignore-edges: %s has no edges; record it with --branches", path);
	return ignore_each(edges, &seen) ? fail_no_memory(err) : 0;
}

int edges_create(const struct branch_options *options, struct recording *recording,
		 const int64_t *started_ns, struct edges **created, struct error *err)
{
	struct edges *edges = *created = calloc(1, sizeof(*edges));
	int status = 0;

	if (!edges)
		return fail_no_memory(err);
	edges->options = options;
	edges->recording = recording;
	edges->started_ns = started_ns;
	edges->marks = calloc(1, sizeof(*edges->marks));
	if (!edges->marks || edge_files_init(&edges->files, &options->ignored_files))
		return fail_no_memory(err);
	for (size_t i = 0; i < options->ignored_captures.count && !status; i++)
		status = ignore_capture(edges, options->ignored_captures.items[i], err);
	return status;
}

void edges_free(struct edges *edges)
{
	if (!edges)
		return;
	edges_free_paths(edges);
	vec_for_each(site, &edges->sites)
		free(site->unknown);
	vec_free(&edges->sites);
	vec_free(&edges->all);
	vec_free(&edges->gaps);
	intmap_free(&edges->point_numbers);
	intmap_free(&edges->ids);
	intmap_free(&edges->site_numbers);
	edge_files_free(&edges->files);
	free(edges->marks);
	free(edges);
}
