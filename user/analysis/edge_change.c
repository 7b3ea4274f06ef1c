// SPDX-License-Identifier: MIT
#include "analysis/edge_change.h"

#include <inttypes.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/text.h"

static bool has_build(const struct edge_set *set, const char *build)
{
	for (size_t i = 0; i < set->count; i++)
		vec_for_each(file, &set->parts[i].stored.files)
			if (!strcmp(file->build_id ?: file->path, build))
				return true;
	return false;
}

static bool has_file_named(const struct edge_set *set, const char *name)
{
	for (size_t i = 0; i < set->count; i++)
		vec_for_each(file, &set->parts[i].stored.files)
			if (!strcmp(text_base_name(file->path), name))
				return true;
	return false;
}

/* In a rebuilt file, a function that has not changed has only moved. */
static char *key_of(struct edge_change *change, const struct edge_set *other,
		    const struct code_place *place)
{
	const char *name = text_base_name(place->file->path);

	if (has_build(other, place_build(place)))
		return text_format("%s %" PRIx64, place_build(place), place->address);
	change->has_rebuilt_file |= has_file_named(other, name);
	if (place->symbol)
		return text_format("%s/%s+%x", name, place->symbol, place->symbol_offset);
	return text_format("%s/%" PRIx64, name, place->address);
}

/* From each edge's key to its id. */
static json_t *index_side(struct edge_change *change, size_t side)
{
	const struct edge_set *set = &change->sides[side], *other = &change->sides[!side];
	json_auto_t *ids = json_object();

	for (size_t id = 0; id < set->edges.count; id++) {
		const struct merged_edge *edge = &set->edges.items[id];
		auto_free char *from = key_of(change, other, &edge->from);
		auto_free char *to = key_of(change, other, &edge->to);
		auto_free char *key = from && to ? text_format("%s\n%s", from, to) : NULL;

		if (place_is_generated(&edge->from) || place_is_generated(&edge->to))
			change->generated++;
		else if (!key ||
			 json_object_set_new_nocheck(ids, key, json_integer((json_int_t)id)))
			return NULL;
	}
	return take_pointer(ids);
}

static int compare(struct edge_change *change)
{
	json_auto_t *base = index_side(change, SIDE_BASE), *new = index_side(change, SIDE_NEW);
	json_t *ids[SIDE_COUNT] = { [SIDE_BASE] = base, [SIDE_NEW] = new };
	const char *key;
	json_t *id;

	if (!base || !new)
		return -ENOMEM;
	for (size_t side = 0; side < SIDE_COUNT; side++) {
		json_object_foreach(ids[side], key, id) {
			if (json_object_get(ids[!side], key))
				change->shared += side == SIDE_BASE;
			else if (vec_push(&change->only[side],
					  &change->sides[side].edges.items[json_integer_value(id)]))
				return -ENOMEM;
		}
	}
	return 0;
}

int edge_change_find(const struct side_captures sides[SIDE_COUNT], struct edge_change *change,
		     struct error *err)
{
	for (size_t side = 0; side < SIDE_COUNT; side++) {
		int status = edge_set_open(&change->sides[side], sides[side].items,
					   sides[side].count, err);

		if (status)
			return status;
	}
	return edge_change_is_known(change) && compare(change) ? fail_no_memory(err) : 0;
}

void edge_change_free(struct edge_change *change)
{
	for (size_t side = 0; side < SIDE_COUNT; side++) {
		edge_set_close(&change->sides[side]);
		vec_free(&change->only[side]);
	}
}
