// SPDX-License-Identifier: MIT
#include "export/pprof_writer.h"

#include <jansson.h>
#include <string.h>

#define CHUNK_BYTES 16384
#define GZIP_WINDOW_BITS (MAX_WBITS + 16)
#define ZLIB_MEMORY_LEVEL 8

/* The field numbers of profile.proto. */
enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE,
	PROFILE_MAPPING,
	PROFILE_LOCATION,
	PROFILE_FUNCTION,
	PROFILE_STRING,
	PROFILE_TIME = 9,
	PROFILE_DURATION,
	PROFILE_COMMENT = 13,
};
enum {
	TYPE_NAME = 1,
	TYPE_UNIT
};
enum {
	SAMPLE_LOCATIONS = 1,
	SAMPLE_VALUES,
	SAMPLE_LABEL
};
enum {
	LABEL_KEY = 1,
	LABEL_TEXT,
	LABEL_NUMBER
};
enum {
	MAPPING_ID = 1,
	MAPPING_LIMIT = 3,
	MAPPING_FILE = 5,
	MAPPING_BUILD_ID,
	MAPPING_HAS_NAMES
};
enum {
	LOCATION_ID = 1,
	LOCATION_MAPPING,
	LOCATION_ADDRESS,
	LOCATION_LINE
};
enum {
	LINE_FUNCTION = 1
};
enum {
	FUNCTION_ID = 1,
	FUNCTION_NAME,
	FUNCTION_SYMBOL
};

static void compress_pending(struct pprof_writer *writer, int flush)
{
	uint8_t chunk[CHUNK_BYTES];

	if (writer->pending.failed)
		writer->status = -ENOMEM;
	writer->gzip.next_in = writer->pending.bytes.items;
	writer->gzip.avail_in = writer->pending.bytes.count;
	writer->gzip.avail_out = 0;
	while (!writer->status && !writer->gzip.avail_out) {
		size_t size;

		writer->gzip.next_out = chunk;
		writer->gzip.avail_out = sizeof(chunk);
		deflate(&writer->gzip, flush);
		size = sizeof(chunk) - writer->gzip.avail_out;
		if (fwrite(chunk, 1, size, writer->to) != size)
			writer->status = -errno;
	}
	writer->pending.bytes.count = 0;
}

static void put(struct pprof_writer *writer, unsigned int field, struct message *part)
{
	message_embed(&writer->pending, field, part);
	if (writer->pending.bytes.count >= CHUNK_BYTES)
		compress_pending(writer, Z_NO_FLUSH);
}

/* Numbers the keys of `table` from 0. Returns whether this one is new. */
static bool number_key(struct pprof_writer *writer, json_t *table, const char *key,
		       uint64_t *number)
{
	const json_t *known = json_object_get(table, key);

	*number = known ? (uint64_t)json_integer_value(known) : json_object_size(table);
	if (!known && json_object_set_new_nocheck(table, key, json_integer((json_int_t)*number)))
		writer->status = -ENOMEM;
	return !known;
}

static uint64_t string_index(struct pprof_writer *writer, const char *text)
{
	uint64_t index = 0;

	if (text && number_key(writer, writer->strings, text, &index))
		message_bytes(&writer->pending, PROFILE_STRING, text, strlen(text));
	return index;
}

void pprof_open(struct pprof_writer *writer, FILE *to)
{
	*writer = (struct pprof_writer){ to, .strings = json_object(), .mappings = json_object() };
	if (deflateInit2(&writer->gzip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
			 ZLIB_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
		writer->status = -ENOMEM;
	string_index(writer, "");
}

void pprof_sample_type(struct pprof_writer *writer, const char *name, const char *unit)
{
	struct message type = { 0 };

	message_number(&type, TYPE_NAME, string_index(writer, name));
	message_number(&type, TYPE_UNIT, string_index(writer, unit));
	put(writer, PROFILE_SAMPLE_TYPE, &type);
}

void pprof_comment(struct pprof_writer *writer, const char *text)
{
	message_number(&writer->pending, PROFILE_COMMENT, string_index(writer, text));
}

void pprof_times(struct pprof_writer *writer, int64_t started_ns, int64_t duration_ns)
{
	message_number(&writer->pending, PROFILE_TIME, started_ns);
	message_number(&writer->pending, PROFILE_DURATION, duration_ns);
}

/* Addresses are the file's own, so each mapping starts at 0 and has no real limit. */
static uint64_t mapping_id(struct pprof_writer *writer, const struct pprof_place *place)
{
	struct message mapping = { 0 };
	uint64_t index;

	if (!place->file)
		return 0;
	if (!number_key(writer, writer->mappings, place->file, &index))
		return index + 1;
	message_number(&mapping, MAPPING_ID, index + 1);
	message_number(&mapping, MAPPING_LIMIT, INT64_MAX);
	message_number(&mapping, MAPPING_FILE, string_index(writer, place->file));
	message_number(&mapping, MAPPING_BUILD_ID, string_index(writer, place->build_id));
	message_number(&mapping, MAPPING_HAS_NAMES, true);
	put(writer, PROFILE_MAPPING, &mapping);
	return index + 1;
}

uint64_t pprof_location(struct pprof_writer *writer, const struct pprof_place *place)
{
	uint64_t id = ++writer->locations;
	struct message function = { 0 };
	struct message location = { 0 };
	struct message line = { 0 };

	message_number(&function, FUNCTION_ID, id);
	message_number(&function, FUNCTION_NAME, string_index(writer, place->name));
	message_number(&function, FUNCTION_SYMBOL, string_index(writer, place->symbol));
	put(writer, PROFILE_FUNCTION, &function);
	message_number(&line, LINE_FUNCTION, id);
	message_number(&location, LOCATION_ID, id);
	message_number(&location, LOCATION_MAPPING, mapping_id(writer, place));
	message_number(&location, LOCATION_ADDRESS, place->address);
	message_embed(&location, LOCATION_LINE, &line);
	put(writer, PROFILE_LOCATION, &location);
	return id;
}

void pprof_add_sample(struct pprof_writer *writer, const struct pprof_sample *sample)
{
	struct message encoded = { 0 };

	message_numbers(&encoded, SAMPLE_LOCATIONS, sample->locations, sample->location_count);
	message_numbers(&encoded, SAMPLE_VALUES, sample->values, sample->value_count);
	for (size_t i = 0; i < sample->label_count; i++) {
		const struct pprof_label *given = &sample->labels[i];
		struct message label = { 0 };

		message_number(&label, LABEL_KEY, string_index(writer, given->key));
		if (given->text)
			message_number(&label, LABEL_TEXT, string_index(writer, given->text));
		else
			message_number(&label, LABEL_NUMBER, given->number);
		message_embed(&encoded, SAMPLE_LABEL, &label);
	}
	put(writer, PROFILE_SAMPLE, &encoded);
}

int pprof_finish(struct pprof_writer *writer)
{
	compress_pending(writer, Z_FINISH);
	deflateEnd(&writer->gzip);
	message_free(&writer->pending);
	json_decref(writer->strings);
	json_decref(writer->mappings);
	return writer->status;
}
