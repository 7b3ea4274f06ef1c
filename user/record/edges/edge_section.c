// SPDX-License-Identifier: MIT

/* From the tables to the capture's section, with the names and lines that analysis will need. */

#include <string.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "base/sorted.h"
#include "base/text.h"
#include "capture/edge_reader.h"
#include "capture/json_values.h"
#include "record/edges/edge_store.h"
#include "symbols/lines.h"

#define MAX_TEXT_BYTES (64U << 20)

struct builder {
	struct edges *edges;
	VEC(struct stored_edge) stored_edges;
	VEC(struct stored_site) sites;
	VEC(struct stored_path) paths;
	VEC(uint32_t) ids;
	VEC(char) text;
	struct string_pool known_text;
	VEC(struct stored_place *) places;
};

static void free_builder(struct builder *builder)
{
	vec_free(&builder->stored_edges);
	vec_free(&builder->sites);
	vec_free(&builder->paths);
	vec_free(&builder->ids);
	vec_free(&builder->text);
	vec_free(&builder->places);
	string_pool_free(&builder->known_text);
}

/* 0 for NULL, and without room: a name may be missing. */
static uint32_t add_text(struct builder *builder, const char *given)
{
	auto_free char *text = given && *given ? text_valid_utf8(given) : NULL;

	if (!text)
		return 0;

	const struct sample_value value = { .text = text, .text_bytes = strlen(text) + 1 };
	uint64_t hash = string_hash(text, value.text_bytes);
	struct pooled_string *known = string_pool_reuse(&builder->known_text, &value, hash);
	size_t offset = builder->text.count;

	if (known)
		return known->index;
	if (offset > MAX_TEXT_BYTES || vec_reserve(&builder->text, offset + value.text_bytes) ||
	    !(known = string_pool_add(&builder->known_text, &value, hash)))
		return 0;
	memcpy(builder->text.items + offset, text, value.text_bytes);
	builder->text.count += value.text_bytes;
	known->index = (int64_t)offset;
	return offset;
}

static struct stored_place place_of(struct code_point point)
{
	return (struct stored_place){ .address = point.address, .file = point.file };
}

static int compare_places(const struct stored_place *a, const struct stored_place *b)
{
	if (a->file != b->file)
		return a->file < b->file ? -1 : 1;
	return THREE_WAY(a->address, b->address);
}

static int compare_sites(const void *left, const void *right)
{
	return compare_places(&((const struct stored_site *)left)->at,
			      &((const struct stored_site *)right)->at);
}

static int compare_place_pointers(const void *left, const void *right)
{
	return compare_places(*(struct stored_place *const *)left,
			      *(struct stored_place *const *)right);
}

/* All `places` are in one file. */
static int name_places(struct builder *builder, struct stored_place **places, size_t count)
{
	struct edge_file *file = builder->edges->files.all.items[places[0]->file];
	const struct code *code = edge_file_code(file);
	auto_cleanup(source_lines_free) struct source_lines lines = { 0 };
	auto_free uint64_t *addresses = code ? calloc(count, sizeof(*addresses)) : NULL;
	struct error err;

	if (!addresses)
		return code ? -ENOMEM : 0;
	for (size_t i = 0; i < count; i++)
		addresses[i] = places[i]->address;

	int status = source_lines_find(code->symbols, addresses, count, &lines, &err);

	if (status && status != -ENODATA)
		log_warning("some edges in %s have no source line: %s", file->path, err.message);
	for (size_t i = 0; i < count; i++) {
		uint64_t offset;
		size_t depth;
		auto_free char *symbol = edge_file_symbol(file, addresses[i], &offset);
		const struct source_place *source = source_lines_at(&lines, i, &depth);

		places[i]->symbol = add_text(builder, symbol);
		places[i]->symbol_offset = places[i]->symbol ? offset : 0;
		places[i]->source = depth ? add_text(builder, source->file) : 0;
		places[i]->line = places[i]->source ? source->line : 0;
	}
	return 0;
}

static int name_all_places(struct builder *builder)
{
	struct stored_place **places;
	size_t count = 0;
	int status = vec_reserve(&builder->places,
				 2 * (builder->stored_edges.count + builder->sites.count) + 1);

	if (status)
		return status;
	places = builder->places.items;
	vec_for_each(edge, &builder->stored_edges) {
		places[count++] = &edge->from;
		places[count++] = &edge->to;
	}
	vec_for_each(site, &builder->sites) {
		places[count++] = &site->at;
		if (site->target.address)
			places[count++] = &site->target;
	}
	qsort(places, count, sizeof(struct stored_place *), compare_place_pointers);
	for (size_t first = 0, end = 0; first < count && !status; first = end) {
		while (end < count && places[end]->file == places[first]->file)
			end++;
		status = name_places(builder, places + first, end - first);
	}
	return status;
}

static int add_edges_and_sites(struct builder *builder)
{
	vec_for_each(edge, &builder->edges->all) {
		const struct stored_edge stored = { place_of(edge->from), place_of(edge->to),
						    edge->count,	  edge->calls,
						    edge->first_seen_ns,  .kind = edge->kind };

		if (vec_push(&builder->stored_edges, stored))
			return -ENOMEM;
	}
	vec_for_each(site, &builder->edges->sites) {
		const struct stored_site stored = {
			.at = place_of(site->at),
			.target = place_of((struct code_point){ site->target, site->at.file }),
			.taken = site->taken,
			.not_taken = site->not_taken,
			.kind = site->kind,
			.unknown = add_text(builder, site->unknown),
		};

		if (vec_push(&builder->sites, stored))
			return -ENOMEM;
	}
	vec_sort(&builder->sites, compare_sites);
	return name_all_places(builder);
}

static int add_set(struct builder *builder, struct pooled_string *set, struct stored_path *path)
{
	path->id_count = set->length / sizeof(uint32_t);
	if (set->index < 0) {
		if (vec_reserve(&builder->ids, builder->ids.count + path->id_count))
			return -ENOMEM;
		set->index = (int64_t)builder->ids.count;
		memcpy(builder->ids.items + set->index, set->bytes, set->length);
		builder->ids.count += path->id_count;
	}
	path->first_id = set->index;
	return 0;
}

static int add_paths(struct builder *builder)
{
	edges_prune_paths(builder->edges);
	vec_for_each(kept, &builder->edges->paths)
		if (kept->path.ids)
			kept->path.ids->index = -1;
	vec_for_each(kept, &builder->edges->paths) {
		struct stored_path path = { kept->start_ns, kept->end_ns, kept->tid,
					    .flags = kept->path.flags };

		if ((kept->path.ids && add_set(builder, kept->path.ids, &path)) ||
		    vec_push(&builder->paths, path))
			return -ENOMEM;
	}
	vec_sort(&builder->paths, stored_path_compare);
	return 0;
}

static json_t *append(json_t *array, json_t *item)
{
	if (!json_array_append_new(array, item))
		return array;
	json_decref(array);
	return NULL;
}

static json_t *names_json(const struct ignored_names *names)
{
	json_t *array = json_array();

	for (size_t i = 0; i < names->count; i++)
		array = append(array, json_text(names->items[i]));
	return array;
}

static json_t *facts_json(const struct builder *builder, const char *source, const char *reason)
{
	const struct edges *edges = builder->edges;
	json_t *files = json_array(), *gaps = json_array();

	vec_for_each(file, &edges->files.all)
		files = append(files, json_pack("{s:o, s:o}", "path", json_text((*file)->path),
						"buildId", json_text((*file)->build_id)));
	vec_for_each(gap, &edges->gaps)
		gaps = append(gaps, json_pack("{s:i, s:o, s:o, s:s}", "nativeTid", gap->tid,
					      "startMonoNs", json_exact(gap->start_ns), "endMonoNs",
					      json_exact(gap->end_ns), "cause", gap->cause));

	const struct json_member members[] = {
		{ "source", json_text(source) },
		{ "reason", json_text(reason) },
		{ "timingsDisturbed", json_true() },
		{ "files", files },
		{ "ignoredFiles", names_json(&edges->options->ignored_files) },
		{ "ignoredCaptures", names_json(&edges->options->ignored_captures) },
		{ "edges", json_exact(builder->stored_edges.count) },
		{ "sites", json_exact(builder->sites.count) },
		{ "paths", json_exact(builder->paths.count) },
		{ "ids", json_exact(builder->ids.count) },
		{ "textBytes", json_exact(builder->text.count) },
		{ "calls", json_exact(edges->calls) },
		{ "branchesIgnored", json_exact(edges->branches_ignored) },
		{ "branchesWithoutRoom", json_exact(edges->branches_no_room) },
		{ "branchesLost", json_exact(edges->branches_lost) },
		{ "sitesWithoutRoom", json_exact(edges->sites_no_room) },
		{ "gaps", gaps },
		{ "gapCount", json_exact(edges->gap_count) },
	};

	return json_from_members(members);
}

#define PART(vec)                                               \
	{                                                       \
		(vec).items, (vec).count * sizeof(*(vec).items) \
	}

/* NULL without memory. */
static void *join_parts(const struct builder *builder, size_t *bytes)
{
	const struct {
		const void *items;
		size_t bytes;
	} parts[] = { PART(builder->stored_edges), PART(builder->sites), PART(builder->paths),
		      PART(builder->ids), PART(builder->text) };
	char *content, *end;

	*bytes = 0;
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		*bytes += parts[i].bytes;
	content = end = malloc(*bytes);
	for (size_t i = 0; content && i < ARRAY_SIZE(parts); i++)
		if (parts[i].bytes)
			end = mempcpy(end, parts[i].items, parts[i].bytes);
	return content;
}

int edges_save(struct edges *edges, const char *source, const char *reason, struct error *err)
{
	auto_cleanup(free_builder) struct builder builder = { .edges = edges };
	void *content = NULL;
	size_t bytes;

	if (vec_push(&builder.text, '\0') || add_edges_and_sites(&builder) || add_paths(&builder) ||
	    !(content = join_parts(&builder, &bytes)) ||
	    recording_set_section(edges->recording, EDGES_SECTION,
				  facts_json(&builder, source, reason), content, bytes))
		return fail_no_memory(err);
	return 0;
}
