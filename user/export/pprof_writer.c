// SPDX-License-Identifier: MIT
#include "export/pprof_writer.h"

#include <jansson.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "capture/wall_clock.h"
#include "report/edges_spelling.h"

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
	PROFILE_PERIOD_TYPE,
	PROFILE_PERIOD,
	PROFILE_COMMENT,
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
	MAPPING_HAS_NAMES,
	MAPPING_HAS_SOURCES,
	MAPPING_HAS_LINES,
	MAPPING_HAS_INLINED
};
enum {
	LOCATION_ID = 1,
	LOCATION_MAPPING,
	LOCATION_ADDRESS,
	LOCATION_LINE
};
enum {
	LINE_FUNCTION = 1,
	LINE_NUMBER
};
enum {
	FUNCTION_ID = 1,
	FUNCTION_NAME,
	FUNCTION_SYMBOL,
	FUNCTION_SOURCE,
	FUNCTION_LINE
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

static uint64_t string_index(struct pprof_writer *writer, const char *text)
{
	const json_t *known = text ? json_object_get(writer->strings, text) : NULL;
	size_t index = json_object_size(writer->strings);

	if (known || !text)
		return json_integer_value(known);

	auto_free char *safe = text_printable(text);

	if (!safe ||
	    json_object_set_new_nocheck(writer->strings, text, json_integer((json_int_t)index)))
		writer->status = -ENOMEM;
	else
		message_bytes(&writer->pending, PROFILE_STRING, safe, strlen(safe));
	return index;
}

void pprof_open(struct pprof_writer *writer, FILE *to)
{
	*writer = (struct pprof_writer){ to, .strings = json_object() };
	if (deflateInit2(&writer->gzip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
			 ZLIB_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
		writer->status = -ENOMEM;
	string_index(writer, "");
}

static void put_type(struct pprof_writer *writer, unsigned int field, const char *name,
		     const char *unit)
{
	struct message type = { 0 };

	message_number(&type, TYPE_NAME, string_index(writer, name));
	message_number(&type, TYPE_UNIT, string_index(writer, unit));
	put(writer, field, &type);
}

void pprof_sample_type(struct pprof_writer *writer, const char *name, const char *unit)
{
	put_type(writer, PROFILE_SAMPLE_TYPE, name, unit);
}

void pprof_period(struct pprof_writer *writer, const char *name, const char *unit, uint64_t period)
{
	put_type(writer, PROFILE_PERIOD_TYPE, name, unit);
	message_number(&writer->pending, PROFILE_PERIOD, period);
}

void pprof_comment(struct pprof_writer *writer, const char *text)
{
	message_number(&writer->pending, PROFILE_COMMENT, string_index(writer, text));
}

void pprof_describe(struct pprof_writer *writer, const struct capture *capture, int64_t duration_ns)
{
	message_number(&writer->pending, PROFILE_TIME, wall_clock_parse(capture->started_at));
	message_number(&writer->pending, PROFILE_DURATION, duration_ns);
	if (capture->comment && *capture->comment)
		pprof_comment(writer, capture->comment);
	if (capture->has_branches)
		pprof_comment(writer, DISTURBED_NOTE);
}

/* Addresses are the file's own, so each mapping starts at 0 and has no real limit. */
uint64_t pprof_add_mapping(struct pprof_writer *writer, const struct pprof_mapping *mapping)
{
	struct message encoded = { 0 };

	message_number(&encoded, MAPPING_ID, ++writer->mappings);
	message_number(&encoded, MAPPING_LIMIT, INT64_MAX);
	message_number(&encoded, MAPPING_FILE, string_index(writer, mapping->file));
	message_number(&encoded, MAPPING_BUILD_ID, string_index(writer, mapping->build_id));
	message_number(&encoded, MAPPING_HAS_NAMES, true);
	message_number(&encoded, MAPPING_HAS_SOURCES, mapping->has_lines);
	message_number(&encoded, MAPPING_HAS_LINES, mapping->has_lines);
	message_number(&encoded, MAPPING_HAS_INLINED, mapping->has_lines);
	put(writer, PROFILE_MAPPING, &encoded);
	return writer->mappings;
}

uint64_t pprof_add_function(struct pprof_writer *writer, const struct pprof_function *function)
{
	struct message encoded = { 0 };

	message_number(&encoded, FUNCTION_ID, ++writer->functions);
	message_number(&encoded, FUNCTION_NAME, string_index(writer, function->name));
	message_number(&encoded, FUNCTION_SYMBOL, string_index(writer, function->symbol));
	message_number(&encoded, FUNCTION_SOURCE, string_index(writer, function->source));
	message_number(&encoded, FUNCTION_LINE, function->line);
	put(writer, PROFILE_FUNCTION, &encoded);
	return writer->functions;
}

uint64_t pprof_add_location(struct pprof_writer *writer, const struct pprof_location *location)
{
	struct message encoded = { 0 };

	message_number(&encoded, LOCATION_ID, ++writer->locations);
	message_number(&encoded, LOCATION_MAPPING, location->mapping);
	message_number(&encoded, LOCATION_ADDRESS, location->address);
	for (size_t i = 0; i < location->line_count; i++) {
		struct message line = { 0 };

		message_number(&line, LINE_FUNCTION, location->lines[i].function);
		message_number(&line, LINE_NUMBER, location->lines[i].line);
		message_embed(&encoded, LOCATION_LINE, &line);
	}
	put(writer, PROFILE_LOCATION, &encoded);
	return writer->locations;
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

int pprof_finish(struct pprof_writer *writer, struct error *err)
{
	compress_pending(writer, Z_FINISH);
	deflateEnd(&writer->gzip);
	message_free(&writer->pending);
	json_decref(writer->strings);
	return writer->status == -ENOMEM ? fail_no_memory(err) : writer->status;
}
