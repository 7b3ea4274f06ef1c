// SPDX-License-Identifier: MIT
#include "capture/edge_reader.h"

#include <string.h>

#include "base/cleanup.h"

const char *branch_kind_name(enum branch_kind kind)
{
	static const char *const names[BRANCH_KINDS] = {
		"conditional", "jump", "indirect jump", "call", "indirect call", "return", "other",
	};

	return names[kind];
}

int stored_path_compare(const void *left, const void *right)
{
	const struct stored_path *a = left, *b = right;

	if (a->tid != b->tid)
		return a->tid < b->tid ? -1 : 1;
	if (a->start_ns != b->start_ns)
		return a->start_ns < b->start_ns ? -1 : 1;
	return (a->end_ns > b->end_ns) - (a->end_ns < b->end_ns);
}

const struct stored_path *captured_edges_path(const struct captured_edges *edges,
					      const struct row *row)
{
	const struct stored_path key = { row->start_ns, row->end_ns, .tid = (uint32_t)row->tid };

	return edges->path_count ? bsearch(&key, edges->paths, edges->path_count, sizeof(key),
					   stored_path_compare)
				 : NULL;
}

static int read_lists(struct captured_edges *edges)
{
	const struct fields *facts = &edges->section.facts;
	size_t files = json_array_size(field_array(facts, "files", REQUIRED));
	size_t gaps = json_array_size(field_array(facts, "gaps", OPTIONAL));
	const json_t *ignored_files = field_text_array(facts, "ignoredFiles", OPTIONAL);
	const json_t *ignored_captures = field_text_array(facts, "ignoredCaptures", OPTIONAL);
	int status = 0;

	for (size_t i = 0; i < files && !status; i++) {
		struct fields file = field_item(facts, "files", i);

		status = vec_push(&edges->files, (struct captured_edge_file){
							 field_text(&file, "path", REQUIRED),
							 field_text(&file, "buildId", OPTIONAL) });
	}
	for (size_t i = 0; i < gaps && !status; i++) {
		struct fields gap = field_item(facts, "gaps", i);

		status = vec_push(
			&edges->gaps,
			(struct captured_gap){ field_count(&gap, "nativeTid", REQUIRED),
					       (int64_t)field_count(&gap, "startMonoNs", REQUIRED),
					       (int64_t)field_count(&gap, "endMonoNs", REQUIRED),
					       field_text(&gap, "cause", REQUIRED) });
	}
	for (size_t i = 0; i < json_array_size(ignored_files) && !status; i++)
		status = vec_push(&edges->ignored_files,
				  json_string_value(json_array_get(ignored_files, i)));
	for (size_t i = 0; i < json_array_size(ignored_captures) && !status; i++)
		status = vec_push(&edges->ignored_captures,
				  json_string_value(json_array_get(ignored_captures, i)));
	return status;
}

/* The next part of the file: as many items as `key` says. */
static const void *take_part(struct captured_edges *edges, const char *key, size_t item_bytes,
			     size_t *offset, size_t *count)
{
	const struct listed_file *file = &edges->section.file;
	const char *part = file->content + *offset;

	*count = field_count(&edges->section.facts, key, REQUIRED);
	if (*count > (file->bytes - *offset) / item_bytes) {
		fields_reject(&edges->section.facts, key, "is more than its file holds");
		*count = 0;
	}
	*offset += *count * item_bytes;
	return part;
}

static bool text_is_sound(const struct captured_edges *edges)
{
	json_auto_t *if_utf8 = json_stringn(edges->text, edges->text_bytes);

	return if_utf8 && edges->text_bytes && !edges->text[edges->text_bytes - 1];
}

static bool starts_text(const struct captured_edges *edges, uint32_t offset)
{
	return !offset || (offset < edges->text_bytes && !edges->text[offset - 1]);
}

static bool place_is_sound(const struct captured_edges *edges, const struct stored_place *place)
{
	return place->file < edges->files.count && starts_text(edges, place->symbol) &&
	       starts_text(edges, place->source);
}

/* `set_ends` has, for each id, where the rising run that holds it ends. */
static bool paths_are_sound(const struct captured_edges *edges, uint32_t *set_ends)
{
	for (size_t i = edges->id_count; i-- > 0;) {
		bool rises = i + 1 < edges->id_count && edges->ids[i] < edges->ids[i + 1];

		if (edges->ids[i] >= edges->edge_count)
			return false;
		set_ends[i] = rises ? set_ends[i + 1] : i + 1;
	}
	for (size_t i = 0; i < edges->path_count; i++) {
		const struct stored_path *path = &edges->paths[i];
		uint64_t end = (uint64_t)path->first_id + path->id_count;

		if (end > edges->id_count || (path->id_count && end > set_ends[path->first_id]) ||
		    (i && stored_path_compare(path - 1, path) > 0))
			return false;
	}
	return true;
}

/* NULL, or the key of the part that is not sound. */
static const char *damaged_part(const struct captured_edges *edges, uint32_t *set_ends)
{
	if (!text_is_sound(edges))
		return "textBytes";
	for (size_t i = 0; i < edges->edge_count; i++) {
		const struct stored_edge *edge = &edges->edges[i];

		if (!place_is_sound(edges, &edge->from) || !place_is_sound(edges, &edge->to) ||
		    edge->kind >= BRANCH_KINDS || edge->first_seen_ns < 0)
			return "edges";
	}
	for (size_t i = 0; i < edges->site_count; i++) {
		const struct stored_site *site = &edges->sites[i];

		if (!place_is_sound(edges, &site->at) || !place_is_sound(edges, &site->target) ||
		    site->kind >= BRANCH_KINDS || !starts_text(edges, site->unknown))
			return "sites";
	}
	return paths_are_sound(edges, set_ends) ? NULL : "paths";
}

static int read_file(struct captured_edges *edges)
{
	const struct fields *facts = &edges->section.facts;
	size_t at = 0;

	edges->edges = take_part(edges, "edges", sizeof(*edges->edges), &at, &edges->edge_count);
	edges->sites = take_part(edges, "sites", sizeof(*edges->sites), &at, &edges->site_count);
	edges->paths = take_part(edges, "paths", sizeof(*edges->paths), &at, &edges->path_count);
	edges->ids = take_part(edges, "ids", sizeof(*edges->ids), &at, &edges->id_count);
	edges->text = take_part(edges, "textBytes", 1, &at, &edges->text_bytes);
	if (at != edges->section.file.bytes)
		fields_reject(facts, "file", "is longer than its parts");
	if (fields_failed(facts))
		return 0;

	auto_free uint32_t *set_ends = calloc(edges->id_count + 1, sizeof(*set_ends));
	const char *damaged = set_ends ? damaged_part(edges, set_ends) : NULL;

	if (damaged)
		fields_reject(facts, damaged, "counts a record that is not valid");
	return set_ends ? 0 : -ENOMEM;
}

int captured_edges_open(const struct capture *capture, struct captured_edges *edges,
			struct error *err)
{
	const struct fields *facts = &edges->section.facts;
	int status;

	*edges = (struct captured_edges){ 0 };
	status = section_open(capture, EDGES_SECTION, &edges->section, err);
	if (status || !facts->object)
		return status;
	edges->source = field_text(facts, "source", REQUIRED);
	edges->reason = field_text(facts, "reason", REQUIRED);
	edges->calls = field_count(facts, "calls", REQUIRED);
	edges->branches_ignored = field_count(facts, "branchesIgnored", OPTIONAL);
	edges->branches_no_room = field_count(facts, "branchesWithoutRoom", OPTIONAL);
	edges->branches_lost = field_count(facts, "branchesLost", OPTIONAL);
	edges->sites_no_room = field_count(facts, "sitesWithoutRoom", OPTIONAL);
	edges->gap_count = field_count(facts, "gapCount", OPTIONAL);
	if (capture->swap_bytes || !edges->section.file.content)
		fields_reject(facts, "file", "is missing, or in another byte order");
	if (read_lists(edges) || (!fields_failed(facts) && read_file(edges)))
		return fail_no_memory(err);
	return section_check(capture, &edges->section, err);
}

void captured_edges_close(struct captured_edges *edges)
{
	vec_free(&edges->files);
	vec_free(&edges->ignored_files);
	vec_free(&edges->ignored_captures);
	vec_free(&edges->gaps);
	section_close(&edges->section);
}
