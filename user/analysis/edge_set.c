// SPDX-License-Identifier: MIT
#include "analysis/edge_set.h"

#include <inttypes.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/numbering.h"
#include "base/sorted.h"
#include "base/text.h"

#define GENERATED_FILE "[generated]"

struct indexes {
	struct numbering sites;
	struct numbering edges;
};

bool place_is_generated(const struct code_place *place)
{
	return !strcmp(place->file->path, GENERATED_FILE);
}

static struct code_place place_of(const struct captured_edges *edges,
				  const struct stored_place *place)
{
	return (struct code_place){
		.file = &edges->files.items[place->file],
		.address = place->address,
		.symbol = captured_edges_text(edges, place->symbol),
		.source = captured_edges_text(edges, place->source),
		.symbol_offset = place->symbol_offset,
		.line = place->line,
	};
}

static char *key_of(const struct code_place *place, size_t capture)
{
	return text_format("%" PRIx64 " %zu %s", place->address,
			   place_is_generated(place) ? capture : 0, place_build(place));
}

static int add_site(struct edge_set *set, struct indexes *indexes, size_t capture,
		    const struct stored_site *stored)
{
	const struct captured_edges *edges = &set->parts[capture].stored;
	const struct merged_site fresh = { .at = place_of(edges, &stored->at),
					   .target = place_of(edges, &stored->target),
					   .kind = stored->kind };
	auto_free char *key = key_of(&fresh.at, capture);
	ssize_t index = numbering_add(&indexes->sites, key);
	struct merged_site *site;

	if (index < 0 || ((size_t)index == set->sites.count && vec_push(&set->sites, fresh)))
		return -ENOMEM;
	site = &set->sites.items[index];
	site->taken += stored->taken;
	site->not_taken += stored->not_taken;
	site->unknown = site->unknown ?: captured_edges_text(edges, stored->unknown);
	return 0;
}

static int add_edge(struct edge_set *set, struct indexes *indexes, size_t capture, size_t id)
{
	struct edges_of_capture *part = &set->parts[capture];
	const struct stored_edge *stored = &part->stored.edges[id];
	struct merged_edge fresh = { .from = place_of(&part->stored, &stored->from),
				     .to = place_of(&part->stored, &stored->to),
				     .kind = stored->kind };
	auto_free char *from = key_of(&fresh.from, capture);
	auto_free char *to = key_of(&fresh.to, capture);
	auto_free char *key = from && to ? text_format("%s\n%s", from, to) : NULL;
	ssize_t index = numbering_add(&indexes->edges, key);
	ssize_t site = numbering_find(&indexes->sites, from);

	if (site >= 0)
		fresh.site = &set->sites.items[site];
	if (index < 0 || ((size_t)index == set->edges.count && vec_push(&set->edges, fresh)))
		return -ENOMEM;
	set->edges.items[index].count += stored->count;
	set->edges.items[index].calls += stored->calls;
	part->merged_ids[id] = index;
	return 0;
}

static void add_totals(struct edge_set *set, const struct captured_edges *edges)
{
	if (!edges->source)
		return;
	set->with_edges++;
	set->source =
		set->source && strcmp(set->source, edges->source) != 0 ? "mixed" : edges->source;
	set->calls += edges->calls;
	set->branches_ignored += edges->branches_ignored;
	set->branches_no_room += edges->branches_no_room;
	set->branches_lost += edges->branches_lost;
	set->sites_no_room += edges->sites_no_room;
	set->gap_count += edges->gap_count;
}

/* Every site comes first, so that edges can point at them. */
static int merge(struct edge_set *set)
{
	struct indexes indexes = { 0 };
	int status = 0;

	for (size_t i = 0; i < set->count; i++) {
		const struct captured_edges *stored = &set->parts[i].stored;

		add_totals(set, stored);
		for (size_t site = 0; site < stored->site_count && !status; site++)
			status = add_site(set, &indexes, i, &stored->sites[site]);
	}
	for (size_t i = 0; i < set->count && !status; i++) {
		struct edges_of_capture *part = &set->parts[i];

		part->merged_ids = calloc(part->stored.edge_count + 1, sizeof(*part->merged_ids));
		status = part->merged_ids ? 0 : -ENOMEM;
		for (size_t id = 0; id < part->stored.edge_count && !status; id++)
			status = add_edge(set, &indexes, i, id);
	}
	numbering_free(&indexes.sites);
	numbering_free(&indexes.edges);
	return status;
}

int edge_set_open(struct edge_set *set, const struct capture *captures, size_t count,
		  struct error *err)
{
	*set = (struct edge_set){ .captures = captures,
				  .parts = calloc(count, sizeof(*set->parts)) };
	if (!set->parts)
		return fail_no_memory(err);
	while (set->count < count) {
		size_t i = set->count++;
		int status = captured_edges_open(&captures[i], &set->parts[i].stored, err);

		if (status)
			return status;
	}
	return merge(set) ? fail_no_memory(err) : 0;
}

void edge_set_close(struct edge_set *set)
{
	for (size_t i = 0; i < set->count; i++) {
		captured_edges_close(&set->parts[i].stored);
		free(set->parts[i].merged_ids);
	}
	free(set->parts);
	vec_free(&set->edges);
	vec_free(&set->sites);
	*set = (struct edge_set){ 0 };
}

static int compare_ids(const void *left, const void *right)
{
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

	return THREE_WAY(a, b);
}

int edge_set_of_call(const struct edge_set *set, const struct capture *capture,
		     const struct row *row, struct call_edges *taken)
{
	const struct edges_of_capture *part = &set->parts[capture - set->captures];
	const struct stored_path *path =
		part->stored.source ? captured_edges_path(&part->stored, row) : NULL;

	if (!path)
		return 0;
	if (vec_reserve(&taken->ids, path->id_count))
		return -ENOMEM;
	taken->flags = path->flags;
	taken->ids.count = path->id_count;
	for (size_t i = 0; i < path->id_count; i++)
		taken->ids.items[i] = part->merged_ids[captured_path_ids(&part->stored, path)[i]];
	if (part != set->parts && path->id_count)
		qsort(taken->ids.items, path->id_count, sizeof(*taken->ids.items), compare_ids);
	return 1;
}

void call_edges_free(struct call_edges *taken)
{
	vec_free(&taken->ids);
}
