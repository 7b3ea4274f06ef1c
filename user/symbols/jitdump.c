// SPDX-License-Identifier: MIT
#include "symbols/jitdump.h"

#include <string.h>

#include "symbols/cursor.h"

#define MAGIC 0x4A695444
#define HEADER_BYTES 40
#define FLAG_OWN_CLOCK 1
#define PREFIX_BYTES 16
/* Process, thread and the address that the code is mapped at, which is also where it runs. */
#define IDS_AND_MAPPING_BYTES 16
#define LOAD_FIXED_BYTES (PREFIX_BYTES + IDS_AND_MAPPING_BYTES + 24)

enum record_id {
	RECORD_LOAD = 0,
	RECORD_MOVE = 1,
	RECORD_CLOSE = 3,
};

/* Each returns the size of what it has read, or 0 if that is unfinished or damaged. */

static uint64_t read_header(struct jitdump *dump, struct cursor header)
{
	uint64_t magic, version, size;

	if (header.left < HEADER_BYTES)
		return 0;
	magic = cursor_unsigned(&header, 4);
	version = cursor_unsigned(&header, 4);
	size = cursor_unsigned(&header, 4);
	cursor_take(&header, 20);
	dump->has_own_clock = cursor_unsigned(&header, 8) & FLAG_OWN_CLOCK;
	if (magic != MAGIC || size < HEADER_BYTES)
		dump->damage = "it has no jitdump header";
	else if (version != 1 && version != 2)
		dump->damage = "its version is unknown";
	dump->has_header = !dump->damage;
	return dump->damage ? 0 : size;
}

static bool add_load(struct cursor body, int64_t time_ns, struct jit_table *table)
{
	uint64_t start = cursor_unsigned(&body, 8);
	uint64_t size = cursor_unsigned(&body, 8);
	const char *name;

	cursor_take(&body, 8);
	if (body.failed)
		return false;
	name = (const char *)body.bytes;
	return jit_table_add(table, start, size, name, strnlen(name, body.left), time_ns);
}

static bool add_move(struct cursor body, int64_t time_ns, struct jit_table *table)
{
	uint64_t from = cursor_unsigned(&body, 8);
	uint64_t to = cursor_unsigned(&body, 8);
	uint64_t size = cursor_unsigned(&body, 8);

	if (!body.failed)
		jit_table_move(table, from, to, size, time_ns);
	return !body.failed;
}

static uint64_t read_record(struct jitdump *dump, struct cursor record, int64_t since_ns,
			    struct jit_table *table)
{
	uint64_t id = cursor_unsigned(&record, 4);
	uint64_t size = cursor_unsigned(&record, 4);
	int64_t time_ns = (int64_t)(cursor_unsigned(&record, 8) - (uint64_t)dump->clock_lead_ns);
	uint64_t wanted = LOAD_FIXED_BYTES + JIT_LONGEST_NAME;
	struct cursor body;

	if (record.failed)
		return 0;
	if (size < PREFIX_BYTES) {
		dump->damage = "a record has an impossible size";
		return 0;
	}
	body = cursor_split(&record, (size < wanted ? size : wanted) - PREFIX_BYTES);
	if (record.failed)
		return 0;
	cursor_take(&body, IDS_AND_MAPPING_BYTES);
	if (dump->has_own_clock)
		time_ns = since_ns;
	if ((id == RECORD_LOAD && !add_load(body, time_ns, table)) ||
	    (id == RECORD_MOVE && !add_move(body, time_ns, table))) {
		dump->damage = "a record of code is malformed";
		return 0;
	}
	dump->is_closed = id == RECORD_CLOSE;
	if (time_ns > dump->latest_ns)
		dump->latest_ns = time_ns;
	return size;
}

uint64_t jitdump_parse(struct jitdump *dump, const void *data, size_t bytes, int64_t since_ns,
		       struct jit_table *table)
{
	uint64_t done = 0;

	while (done < bytes && !dump->damage) {
		struct cursor rest = cursor_from(cursor_over(data, bytes, 0), done);
		uint64_t size = dump->has_header ? read_record(dump, rest, since_ns, table)
						 : read_header(dump, rest);

		if (!size)
			break;
		done += size;
	}
	return done;
}
