/* SPDX-License-Identifier: MIT */
#pragma once

#include "symbols/bounds.h"
#include "symbols/cursor.h"
#include "symbols/object.h"

/* Checked access to the tables of an object, for symbols/ alone. */

struct string_table {
	const char *text;
	size_t size; /* text[size - 1] is a NUL */
};

#define fail_damaged(err, object, part)                                                   \
	fail(err, -EBADMSG,                                                               \
	     "%s is a damaged ELF file: its %s is malformed, cut short or over the size " \
	     "limit; rebuild or reinstall it",                                            \
	     (object)->path, part)

/* Like object_open(), but reads only section headers and the build-id: the rest is not there. */
int object_open_debug(int fd, const char *path, struct object **object, struct error *err);

static inline void object_release(struct object **object)
{
	object_close(*object);
}

/* Each gives NULL for a table that is misaligned, unreadable or larger than MAX_TABLE_BYTES. */
const void *table_at_offset(const struct object *object, uint64_t offset, uint64_t size,
			    size_t alignment);
const void *table_at_address(const struct object *object, uint64_t address, uint64_t size,
			     size_t alignment);
const void *section_table(const struct object *object, const Elf64_Shdr *section, size_t alignment);

/* Up to `most` bytes, stopping at the end of the segment. */
struct cursor cursor_at_address(const struct object *object, uint64_t address, uint64_t most);
struct cursor cursor_at_section(const struct object *object, const Elf64_Shdr *section);

/* Each gives NULL if there is none. Sections without contents do not count. */
const Elf64_Shdr *section_named(const struct object *object, const char *name);
const Elf64_Shdr *section_of_type(const struct object *object, uint32_t type);
const Elf64_Phdr *program_header_of_type(const struct object *object, uint32_t type);

/* 0 if there is no such entry. */
uint64_t dynamic_value(const struct object *object, int64_t tag);

/* Each gives an empty table if it cannot be read. */
struct string_table section_strings(const struct object *object, const Elf64_Shdr *section);
struct string_table dynamic_strings(const struct object *object);

/* One path among the dynamic strings, or NULL. It spares reading megabytes of symbol names. */
const char *dynamic_path(const struct object *object, uint64_t offset);
/* NULL if it is outside the table. */
const char *string_at(struct string_table strings, uint64_t offset);

/* The contents of the first such note; failed if there is none. */
struct cursor find_note(const struct object *object, const char *owner, uint32_t type);

#define BUILD_ID_TEXT_BYTES (2 * MAX_BUILD_ID_BYTES + 1)

/* Writes the rest of `id` in hexadecimal. False if it is too short or too long for a build-id. */
bool build_id_text(struct cursor id, char text[BUILD_ID_TEXT_BYTES]);
