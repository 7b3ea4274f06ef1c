// SPDX-License-Identifier: MIT
#include "capture/state_reader.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "capture/listed_files.h"
#include "capture/statistics_json.h"

/* Leaves room to add up the counts of any number of captures. */
#define MAX_HITS (1ULL << 48)

static int read_states(const struct fields *fields, struct state_source *source)
{
	size_t count = json_array_size(field_array(fields, "states", REQUIRED));
	int status = vec_reserve(&source->states, count);
	wide_sum accounted = 0;

	for (size_t i = 0; i < count && !status && !fields_failed(fields); i++) {
		struct fields item = field_item(fields, "states", i);
		struct captured_state *state = &source->states.items[source->states.count++];

		*state = (struct captured_state){
			.value = field_text(&item, "value", REQUIRED),
			.is_text = json_is_true(json_object_get(item.object, "isText")),
			.name = field_text(&item, "name", OPTIONAL),
		};
		status = distribution_from_json(&item, "durationNs", source->counts[STATE_HITS],
						&state->durations);
		accounted += state->durations.count;
	}
	for (int fate = 0; fate < STATE_HITS; fate++)
		accounted += source->counts[fate];
	if (accounted != source->counts[STATE_HITS] || accounted > MAX_HITS)
		fields_reject(fields, "hits", "is not the sum of what became of them");
	return status;
}

static int read_by_key(const struct fields *fields, struct state_source *source)
{
	size_t count = json_array_size(field_array(fields, "byKey", REQUIRED));
	int status = vec_reserve(&source->by_key, count);

	for (size_t i = 0; i < count && !status && !fields_failed(fields); i++) {
		struct fields item = field_item(fields, "byKey", i);
		struct captured_keyed_state *keyed = &source->by_key.items[source->by_key.count++];

		*keyed = (struct captured_keyed_state){
			.key = field_text(&item, "key", REQUIRED),
			.state = field_count(&item, "state", REQUIRED),
		};
		if (keyed->state >= source->states.count)
			fields_reject(&item, "state", "is not among the states");
		status = distribution_from_json(&item, "durationNs", source->counts[STATE_HITS],
						&keyed->durations);
	}
	return status;
}

static int read_source(const struct fields *fields, struct state_source *source)
{
	*source = (struct state_source){
		.name = field_text(fields, "source", REQUIRED),
		.key = field_text(fields, "key", OPTIONAL),
		.value = field_text(fields, "value", REQUIRED),
		.where = field_text(fields, "where", OPTIONAL),
	};
	for (size_t i = 0; i < STATE_COUNTS; i++)
		source->counts[i] = field_count(fields, state_count_keys[i], REQUIRED);
	return read_states(fields, source) ?: read_by_key(fields, source);
}

static bool stay_is_valid(const struct captured_states *states, const struct stay *stay,
			  size_t key_bytes)
{
	return (uint64_t)stay->source < states->sources.count &&
	       (uint64_t)stay->state < states->sources.items[stay->source].states.count &&
	       (uint64_t)stay->key < key_bytes && (!stay->key || !states->keys[stay->key - 1]) &&
	       stay->start_ns >= 0 && stay->start_ns <= stay->end_ns;
}

static bool keys_are_text(const char *keys, size_t bytes)
{
	if (bytes && keys[bytes - 1])
		return false;
	for (const char *key = keys; key < keys + bytes; key += strlen(key) + 1) {
		auto_free char *valid = text_valid_utf8(key);

		if (valid && strcmp(valid, key) != 0)
			return false;
	}
	return true;
}

static bool read_stays(const struct capture *capture, struct captured_states *states,
		       uint64_t count)
{
	const struct listed_file *file = &states->section.file;
	size_t key_bytes;

	if (!count || !file->content || count > file->bytes / sizeof(struct stay))
		return !count;
	listed_file_order_words(capture, file->content, count * sizeof(struct stay));
	states->stays = (const struct stay *)file->content;
	states->stay_count = count;
	states->keys = file->content + count * sizeof(struct stay);
	key_bytes = file->bytes - count * sizeof(struct stay);
	for (size_t i = 0; i < count; i++)
		if (!stay_is_valid(states, &states->stays[i], key_bytes))
			return false;
	return keys_are_text(states->keys, key_bytes);
}

int states_open(const struct capture *capture, struct captured_states *states, struct error *err)
{
	const struct fields *facts = &states->section.facts;
	int status = section_open(capture, STATES_SECTION, &states->section, err);
	size_t count;

	if (status || !facts->object)
		return status;
	count = json_array_size(field_array(facts, "sources", REQUIRED));
	status = vec_reserve(&states->sources, count);
	for (size_t i = 0; i < count && !status && !fields_failed(facts); i++) {
		struct fields item = field_item(facts, "sources", i);

		status = read_source(&item, &states->sources.items[states->sources.count++]);
	}
	if (status)
		return fail_no_memory(err);
	if (!read_stays(capture, states, field_count(facts, "stays", REQUIRED)))
		fields_reject(facts, "stays", "do not agree with their file");
	return section_check(capture, &states->section, err);
}

void states_close(struct captured_states *states)
{
	vec_for_each(source, &states->sources) {
		vec_for_each(state, &source->states)
			distribution_free(&state->durations);
		vec_for_each(keyed, &source->by_key)
			distribution_free(&keyed->durations);
		vec_free(&source->states);
		vec_free(&source->by_key);
	}
	vec_free(&states->sources);
	section_close(&states->section);
}
