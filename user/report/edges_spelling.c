// SPDX-License-Identifier: MIT
#include "report/edges_spelling.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "capture/json_values.h"
#include "output/json_stream.h"

#define LONGEST_SET_TEXT 400

/* By bit of enum path_flag. */
static const struct {
	const char *name;
	const char *text;
} path_flags[] = {
	{ "gap", "some branches went unrecorded" },
	{ "unknownSite", "a branch could not be watched" },
	{ "notMatched", "its part of the trace was not found" },
	{ "notKept", "there was no room for the set" },
	{ "changedThread", "it changed threads" },
};

static void add_line(struct phrase *text, const struct code_place *place)
{
	if (place->source && place->line)
		phrase_add(text, " (%s:%u)",
			   phrase_name(text_base_name(place->source), NAME_WIDTH).text,
			   place->line);
}

/* `parse+0x20 (parser.c:41)`, or `libx.so:0x1330` without a symbol. */
static struct phrase place_text(const struct code_place *place)
{
	struct phrase text = { "" };

	if (place->symbol)
		phrase_add(&text, "%s+0x%x", phrase_name(place->symbol, NAME_WIDTH).text,
			   place->symbol_offset);
	else
		phrase_add(&text, "%s:0x%" PRIx64,
			   phrase_name(text_base_name(place->file->path), NAME_WIDTH).text,
			   place->address);
	add_line(&text, place);
	return text;
}

struct phrase branch_text(const struct code_place *from, const struct code_place *to)
{
	struct phrase text = place_text(from);

	if (from->symbol && to->symbol && from->file == to->file &&
	    from->address - from->symbol_offset == to->address - to->symbol_offset) {
		phrase_add(&text, " -> +0x%x", to->symbol_offset);
		add_line(&text, to);
	} else if (to->address) {
		phrase_add(&text, " -> %s", place_text(to).text);
	}
	return text;
}

struct phrase call_edges_text(const struct call_edges *taken)
{
	const uint32_t *ids = taken->ids.items;
	struct phrase text = { "" };
	size_t first = 0;

	while (first < taken->ids.count && strlen(text.text) < LONGEST_SET_TEXT) {
		size_t end = first + 1;

		while (end < taken->ids.count && ids[end] == ids[end - 1] + 1)
			end++;
		phrase_add(&text, "%s%u", first ? " " : "", ids[first]);
		if (end > first + 1)
			phrase_add(&text, "-%u", ids[end - 1]);
		first = end;
	}
	if (first < taken->ids.count)
		phrase_add(&text, " and %s more", format_count(taken->ids.count - first).text);
	if (!first)
		phrase_add(&text, taken->flags ? "unknown" : "none");
	for (size_t bit = 0; bit < ARRAY_SIZE(path_flags); bit++)
		if (taken->flags >> bit & 1)
			phrase_add(&text, " (%s)", path_flags[bit].text);
	return text;
}

void put_call_edge_ids(FILE *to, const struct call_edges *taken, const char *separator)
{
	for (size_t i = 0; i < taken->ids.count; i++)
		json_put_number(to, i ? separator : "", taken->ids.items[i]);
}

void put_call_edge_flags(FILE *to, const struct call_edges *taken, const char *separator,
			 const char *quote)
{
	const char *before = "";

	for (size_t bit = 0; bit < ARRAY_SIZE(path_flags); bit++) {
		if (taken->flags >> bit & 1) {
			fprintf(to, "%s%s%s%s", before, quote, path_flags[bit].name, quote);
			before = separator;
		}
	}
}

static int set_member(json_t *object, const char *end, const char *name, json_t *value)
{
	char key[32];

	snprintf(key, sizeof(key), "%s%s", end, name);
	return json_object_set_new(object, key, value);
}

/* Sets `from`, `fromFile` and so on, all null for a target that is not known. */
static int set_place(json_t *object, const char *end, const struct code_place *place)
{
	bool known = place->address, has_line = known && place->source && place->line;
	int failed = set_member(object, end, "File", json_text(known ? place->file->path : NULL));

	failed |= set_member(object, end, "",
			     known ? json_sprintf("0x%" PRIx64, place->address) : json_null());
	failed |= set_member(object, end, "Symbol", json_text(place->symbol));
	failed |= set_member(object, end, "Offset",
			     place->symbol ? json_integer(place->symbol_offset) : json_null());
	failed |= set_member(object, end, "Source", json_text(has_line ? place->source : NULL));
	return failed |
	       set_member(object, end, "Line", has_line ? json_integer(place->line) : json_null());
}

json_t *edge_json(const struct edge_set *set, const struct merged_edge *edge)
{
	const struct merged_site *site = edge->site;
	const struct json_member members[] = {
		{ "id", json_integer(edge - set->edges.items) },
		{ "kind", json_text(branch_kind_name(edge->kind)) },
		{ "count", json_exact(edge->count) },
		{ "calls", json_exact(edge->calls) },
		{ "executed",
		  site ? json_exact((wide_sum)site->taken + site->not_taken) : json_null() },
	};
	json_t *object = json_from_members(members);

	return json_unless_failed(object, set_place(object, "from", &edge->from)
						  ?: set_place(object, "to", &edge->to));
}

json_t *site_json(const struct merged_site *site)
{
	const struct json_member members[] = {
		{ "kind", json_text(branch_kind_name(site->kind)) },
		{ "taken", site->unknown ? json_null() : json_exact(site->taken) },
		{ "notTaken", site->unknown ? json_null() : json_exact(site->not_taken) },
		{ "unknown", json_text(site->unknown) },
	};
	json_t *object = json_from_members(members);

	return json_unless_failed(object, set_place(object, "from", &site->at)
						  ?: set_place(object, "to", &site->target));
}

json_t *call_edge_ids_json(const struct call_edges *taken)
{
	json_t *ids = json_array();
	int failed = 0;

	vec_for_each(id, &taken->ids)
		failed |= json_array_append_new(ids, json_integer(*id));
	return json_unless_failed(ids, failed);
}

json_t *call_edge_flags_json(const struct call_edges *taken)
{
	json_t *names = json_array();
	int failed = 0;

	for (size_t bit = 0; bit < ARRAY_SIZE(path_flags); bit++)
		if (taken->flags >> bit & 1)
			failed |= json_array_append_new(names, json_string(path_flags[bit].name));
	return json_unless_failed(names, failed);
}
