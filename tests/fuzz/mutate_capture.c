// SPDX-License-Identifier: MIT
/*
 * Changes one value of the manifest, or one data file. Changes to bytes at random would seldom
 * leave JSON, or a ring of whole rows.
 */
#include <string.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/packed_capture.h"

#define TEXT_BYTES 256
#define ROOM_TO_GROW 16

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned int seed);

/* Where a value is held: under a key, or else at an index. */
struct place {
	json_t *parent;
	const char *key;
	size_t index;
	json_t *value;
};

typedef VEC(struct place) place_list;

static size_t below(size_t limit)
{
	return lrand48() % limit;
}

static int64_t other_number(int64_t number)
{
	const uint64_t was = number, power = 1ULL << below(64);
	const uint64_t choices[] = { 0,	    1,	       -1,	    was + 1,   was - 1,
				     power, power - 1, was ^ power, INT64_MAX, below(16) };

	return (int64_t)choices[below(ARRAY_SIZE(choices))];
}

static void list_places(json_t *parent, place_list *places)
{
	const char *key;
	json_t *value;
	size_t index;

	json_object_foreach(parent, key, value) {
		require(!vec_push(places, (struct place){ parent, key, 0, value }));
		list_places(value, places);
	}
	json_array_foreach(parent, index, value) {
		require(!vec_push(places, (struct place){ parent, NULL, index, value }));
		list_places(value, places);
	}
}

static json_t *other_text(const char *was)
{
	char text[TEXT_BYTES];
	size_t size = strnlen(was, sizeof(text));

	memcpy(text, was, size);
	return json_stringn(text, LLVMFuzzerMutate((uint8_t *)text, size, sizeof(text)));
}

/* NULL to remove the value. */
static json_t *other_value(const json_t *was, const place_list *places)
{
	switch (below(12)) {
	case 0:
		return NULL;
	case 1:
		return json_deep_copy(places->items[below(places->count)].value);
	case 2:
		return json_sprintf("%llu", (unsigned long long)other_number(0));
	case 3:
		return json_real((double)other_number(0) * (below(2) ? 0.5 : 1e280));
	default:
		break;
	}
	if (json_is_string(was))
		return other_text(json_string_value(was));
	if (json_is_boolean(was))
		return json_boolean(json_is_false(was));
	return json_integer(other_number(json_integer_value(was)));
}

static void change_manifest(json_t *manifest)
{
	auto_vec place_list places = { 0 };

	list_places(manifest, &places);
	if (!places.count)
		return;

	struct place place = places.items[below(places.count)];
	json_t *value = other_value(place.value, &places);

	if (place.key && value)
		json_object_set_new(place.parent, place.key, value);
	else if (place.key)
		json_object_del(place.parent, place.key);
	else if (value)
		json_array_set_new(place.parent, place.index, value);
	else
		json_array_remove(place.parent, place.index);
}

/* Returns the new size. */
static size_t change_data(uint8_t *bytes, size_t size)
{
	size_t words = size / sizeof(int64_t);
	int64_t word;

	if (!words || !below(3))
		return LLVMFuzzerMutate(bytes, size, size + ROOM_TO_GROW);
	if (!below(3)) {
		bytes[below(size)] = other_number(0);
		return size;
	}

	uint8_t *at = bytes + below(words) * sizeof(word);

	memcpy(&word, below(4) ? at : bytes + below(words) * sizeof(word), sizeof(word));
	word = other_number(word);
	memcpy(at, &word, sizeof(word));
	return size;
}

static size_t change_file(uint8_t *data, size_t size, size_t most, const struct packed_file *file)
{
	size_t start = file->bytes - data, rest = size - start - file->size, new_size;
	json_auto_t *manifest = packed_manifest(file);
	auto_free char *bytes = NULL;

	if (manifest) {
		change_manifest(manifest);
		bytes = json_dumps(manifest, JSON_COMPACT);
		require(bytes);
		new_size = strlen(bytes);
	} else {
		bytes = malloc(file->size + ROOM_TO_GROW);
		require(bytes);
		new_size = change_data(memcpy(bytes, file->bytes, file->size), file->size);
	}
	if (start + new_size + rest > most)
		return size;
	memmove(data + start + new_size, data + start + file->size, rest);
	memcpy(data + start, bytes, new_size);
	return start + new_size + rest;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned int seed)
{
	auto_vec packed_file_list files = packed_capture_files(data, size);

	srand48(seed);
	if (!files.count || !below(20))
		return LLVMFuzzerMutate(data, size, most);
	if (data[0] == '=' || !below(3))
		data[0] = 128 + below(128);

	const struct packed_file *file = &files.items[below(files.count)];

	/* The manifest is one file among several, but has most of the meaning. */
	for (size_t i = 0; i < files.count; i++)
		if (strstr(files.items[i].name, ".json") && !below(3))
			file = &files.items[i];
	return change_file(data, size, most, file);
}
