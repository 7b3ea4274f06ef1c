// SPDX-License-Identifier: MIT
#include "capture/state_store.h"

#include <string.h>

#include "base/text.h"
#include "capture/format.h"
#include "capture/json_values.h"
#include "capture/statistics_json.h"

#define OTHER_STATES "(other)"
#define ADDRESS_BITS 48

void state_store_free(struct state_store *store)
{
	vec_for_each(state, &store->states)
		distribution_free(&state->durations);
	vec_for_each(keyed, &store->keyed)
		distribution_free(&keyed->durations);
	string_pool_free(&store->keys);
	string_pool_free(&store->values);
	intmap_free(&store->keyed_index);
	vec_free(&store->states);
	vec_free(&store->keyed);
	vec_free(&store->rows);
	vec_free(&store->open);
}

/* Pooled with its NUL. */
static struct pooled_string *hold(struct string_pool *pool, const char *text, bool may_add)
{
	const struct sample_value value = { .text = text, .text_bytes = strlen(text) + 1 };
	uint64_t hash = string_hash(text, value.text_bytes);
	struct pooled_string *string = string_pool_reuse(pool, &value, hash);

	return string || !may_add ? string : string_pool_add(pool, &value, hash);
}

struct pooled_string *state_store_hold_key(struct state_store *store, const char *text)
{
	return hold(&store->keys, text, true);
}

int state_store_find_state(struct state_store *store, const char *value, bool is_text)
{
	size_t count = store->states.count;
	struct pooled_string *string;

	if (vec_reserve(&store->states, count + 1))
		return -ENOMEM;
	string = hold(&store->values, value, count < MAX_STATES);
	if (string && string->users == 1) {
		string->index = (int64_t)count;
		store->states.items[store->states.count++] =
			(struct stored_state){ .value = string->bytes, .is_text = is_text };
	}
	if (string)
		return (int)string->index;
	if (count < MAX_STATES)
		return -ENOMEM;
	if (count == MAX_STATES)
		store->states.items[store->states.count++] =
			(struct stored_state){ .value = OTHER_STATES, .is_text = true };
	store->counts[STATE_STAYS_IN_OTHER]++;
	return MAX_STATES;
}

/* NULL if there is no room for it. */
static struct keyed_state *find_keyed(struct state_store *store, const struct stored_stay *stay)
{
	uint64_t identity = (uintptr_t)stay->key ^ (uint64_t)stay->state << ADDRESS_BITS;
	uint64_t index = store->keyed.count;

	if (intmap_get(&store->keyed_index, identity, &index))
		return &store->keyed.items[index];
	if (index == MAX_KEYED_STATES || vec_reserve(&store->keyed, index + 1) ||
	    intmap_put(&store->keyed_index, identity, index))
		return NULL;
	stay->key->users++;
	store->keyed.items[index] = (struct keyed_state){ .key = stay->key, .state = stay->state };
	return &store->keyed.items[store->keyed.count++];
}

static void add_duration(struct state_store *store, const struct stored_stay *stay)
{
	uint64_t duration_ns = stay->end_ns - stay->start_ns;
	struct keyed_state *keyed;

	if (distribution_add(&store->states.items[stay->state].durations, duration_ns)) {
		store->counts[STATE_HITS_UNUSABLE]++;
		return;
	}
	keyed = find_keyed(store, stay);
	if (!keyed || distribution_add(&keyed->durations, duration_ns))
		store->counts[STATE_STAYS_ONLY_OVERALL]++;
}

void state_store_add(struct state_store *store, const struct stored_stay *stay)
{
	uint64_t *dropped = &store->counts[STATE_ROWS_DROPPED];
	struct pooled_string *unused = stay->key;

	if (!stay->flags)
		add_duration(store, stay);
	if (stay->flags & STAY_IS_OPEN ? !vec_push(&store->open, *stay)
				       : !*dropped && store->rows.count < store->most_rows &&
						 !vec_push(&store->rows, *stay))
		return;
	if (store->rows.count) {
		struct stored_stay *oldest = &store->rows.items[*dropped % store->rows.count];

		unused = oldest->key;
		*oldest = *stay;
	}
	++*dropped;
	string_pool_release(&store->keys, unused);
}

static json_t *state_json(const struct stored_state *state)
{
	const struct json_member members[] = {
		{ "value", json_text(state->value) },
		{ "isText", json_boolean(state->is_text) },
		{ "name", json_text(state->name) },
		{ "durationNs", distribution_to_json(&state->durations) },
	};

	return json_from_members(members);
}

static json_t *keyed_json(const struct keyed_state *keyed)
{
	const struct json_member members[] = {
		{ "key", json_text(keyed->key->bytes) },
		{ "state", json_integer(keyed->state) },
		{ "durationNs", distribution_to_json(&keyed->durations) },
	};

	return json_from_members(members);
}

static json_t *source_json(const struct state_store *store)
{
	json_t *states = json_array(), *by_key = json_array();
	const struct json_member members[] = {
		{ "source", json_text(store->source) },
		{ "key", json_text(store->key) },
		{ "value", json_text(store->value) },
		{ "where", json_text(store->where) },
		{ "states", states },
		{ "byKey", by_key },
	};
	json_t *source = json_from_members(members);
	int failed = 0;

	if (!source)
		return NULL;
	for (size_t i = 0; i < STATE_COUNTS; i++)
		failed |= json_object_set_new(source, state_count_keys[i],
					      json_exact(store->counts[i]));
	vec_for_each(state, &store->states)
		failed |= json_array_append_new(states, state_json(state));
	vec_for_each(keyed, &store->keyed)
		failed |= json_array_append_new(by_key, keyed_json(keyed));
	return json_unless_failed(source, failed);
}

struct stays_file {
	VEC(char) bytes; /* the room for all stays comes first */
	size_t stay_count;
	size_t stays_written;
	struct intmap key_offsets;
};

static int put_stay(struct stays_file *file, size_t source, const struct stored_stay *stored)
{
	uint64_t offset = file->bytes.count - file->stay_count * sizeof(struct stay);

	if (!intmap_get(&file->key_offsets, (uintptr_t)stored->key, &offset)) {
		auto_free char *key = text_valid_utf8(stored->key->bytes);
		size_t bytes = key ? strlen(key) + 1 : 0;

		if (!key || vec_reserve(&file->bytes, file->bytes.count + bytes) ||
		    intmap_put(&file->key_offsets, (uintptr_t)stored->key, offset))
			return -ENOMEM;
		memcpy(file->bytes.items + file->bytes.count, key, bytes);
		file->bytes.count += bytes;
	}
	((struct stay *)file->bytes.items)[file->stays_written++] = (struct stay){
		.source = (int64_t)source,
		.pid = stored->pid,
		.key = (int64_t)offset,
		.state = stored->state,
		.start_ns = stored->start_ns,
		.end_ns = stored->end_ns,
		.flags = stored->flags,
	};
	return 0;
}

static int put_stays(struct stays_file *file, size_t source, const struct state_store *store)
{
	uint64_t oldest = store->counts[STATE_ROWS_DROPPED];
	int status = 0;

	for (size_t i = 0; i < store->rows.count && !status; i++)
		status = put_stay(file, source,
				  &store->rows.items[(oldest + i) % store->rows.count]);
	for (size_t i = 0; i < store->open.count && !status; i++)
		status = put_stay(file, source, &store->open.items[i]);
	return status;
}

int state_stores_save(const struct state_store *stores, size_t count, struct recording *recording)
{
	json_auto_t *sources = json_array();
	struct stays_file file = { 0 };
	int failed;

	for (size_t i = 0; i < count; i++)
		file.stay_count += stores[i].rows.count + stores[i].open.count;
	failed = vec_reserve(&file.bytes, file.stay_count * sizeof(struct stay));
	file.bytes.count = file.stay_count * sizeof(struct stay);
	for (size_t i = 0; i < count && !failed; i++)
		failed = put_stays(&file, i, &stores[i])
				 ?: json_array_append_new(sources, source_json(&stores[i]));
	intmap_free(&file.key_offsets);
	return recording_set_section(recording, STATES_SECTION,
				     failed ? NULL
					    : json_pack("{sOsI}", "sources", sources, "stays",
							(json_int_t)file.stay_count),
				     file.bytes.items, file.bytes.count);
}
