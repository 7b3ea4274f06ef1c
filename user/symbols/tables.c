// SPDX-License-Identifier: MIT
#include "symbols/tables.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "symbols/image.h"

#define MAX_NOTE_AREAS 64

const void *table_at_offset(const struct object *object, uint64_t offset, uint64_t size,
			    size_t alignment)
{
	if (size > MAX_TABLE_BYTES || offset % alignment)
		return NULL;
	return image_bytes(object->image, offset, size);
}

const void *table_at_address(const struct object *object, uint64_t address, uint64_t size,
			     size_t alignment)
{
	const void *table = size > MAX_TABLE_BYTES ? NULL : object_bytes(object, address, size);

	return (uintptr_t)table % alignment ? NULL : table;
}

const void *section_table(const struct object *object, const Elf64_Shdr *section, size_t alignment)
{
	if (section->sh_type == SHT_NOBITS || (section->sh_flags & SHF_COMPRESSED))
		return NULL;
	return table_at_offset(object, section->sh_offset, section->sh_size, alignment);
}

struct cursor cursor_at_address(const struct object *object, uint64_t address, uint64_t most)
{
	const struct segment *segment = object_segment_at(object, address);
	uint64_t size = segment ? segment->address + segment->size - address : 0;

	if (size > most)
		size = most;
	return cursor_over(table_at_address(object, address, size, 1), size, address);
}

struct cursor cursor_at_section(const struct object *object, const Elf64_Shdr *section)
{
	if (!section)
		return cursor_over(NULL, 0, 0);
	return cursor_over(section_table(object, section, 1), section->sh_size, section->sh_addr);
}

const Elf64_Shdr *section_named(const struct object *object, const char *name)
{
	struct string_table names = section_strings(object, object->section_names);

	for (size_t i = 0; i < object->section_count; i++) {
		const char *found = string_at(names, object->sections[i].sh_name);

		if (found && !strcmp(found, name) && object->sections[i].sh_type != SHT_NOBITS)
			return &object->sections[i];
	}
	return NULL;
}

const Elf64_Shdr *section_of_type(const struct object *object, uint32_t type)
{
	for (size_t i = 0; i < object->section_count; i++)
		if (object->sections[i].sh_type == type)
			return &object->sections[i];
	return NULL;
}

const Elf64_Phdr *program_header_of_type(const struct object *object, uint32_t type)
{
	for (size_t i = 0; i < object->program_header_count; i++)
		if (object->program_headers[i].p_type == type)
			return &object->program_headers[i];
	return NULL;
}

uint64_t dynamic_value(const struct object *object, int64_t tag)
{
	for (size_t i = 0; i < object->dynamic_count; i++)
		if (object->dynamic[i].d_tag == tag)
			return object->dynamic[i].d_un.d_val;
	return 0;
}

static struct string_table terminated_strings(const char *text, size_t size)
{
	const char *last = text ? memrchr(text, '\0', size) : NULL;

	return (struct string_table){ text, last ? (size_t)(last - text) + 1 : 0 };
}

struct string_table section_strings(const struct object *object, const Elf64_Shdr *section)
{
	if (!section)
		return (struct string_table){ 0 };
	return terminated_strings(section_table(object, section, 1), section->sh_size);
}

struct string_table dynamic_strings(const struct object *object)
{
	uint64_t size = dynamic_value(object, DT_STRSZ);

	return terminated_strings(
		table_at_address(object, dynamic_value(object, DT_STRTAB), size, 1), size);
}

const char *dynamic_path(const struct object *object, uint64_t offset)
{
	struct cursor text =
		cursor_at_address(object, dynamic_value(object, DT_STRTAB) + offset, PATH_MAX);

	return offset < dynamic_value(object, DT_STRSZ) ? cursor_string(&text, PATH_MAX) : NULL;
}

const char *string_at(struct string_table strings, uint64_t offset)
{
	return offset < strings.size ? strings.text + offset : NULL;
}

static void skip_padding(struct cursor *notes, uint64_t alignment)
{
	cursor_take(notes, -notes->address % (alignment == 8 ? 8 : 4));
}

static struct cursor search_notes(const struct object *object, const Elf64_Phdr *area,
				  const char *owner, uint32_t type)
{
	uint64_t size = area->p_filesz < MAX_NOTE_BYTES ? area->p_filesz : MAX_NOTE_BYTES;
	struct cursor notes =
		cursor_over(image_bytes(object->image, area->p_offset, size), size, 0);

	while (notes.left) {
		uint64_t owner_size = cursor_unsigned(&notes, 4);
		uint64_t contents_size = cursor_unsigned(&notes, 4);
		uint64_t found_type = cursor_unsigned(&notes, 4);
		const uint8_t *found_owner = cursor_take(&notes, owner_size);

		skip_padding(&notes, area->p_align);

		struct cursor contents = cursor_split(&notes, contents_size);

		if (!contents.failed && found_type == type && owner_size > strlen(owner) &&
		    !memcmp(found_owner, owner, strlen(owner) + 1))
			return contents;
		skip_padding(&notes, area->p_align);
	}
	return cursor_over(NULL, 0, 0);
}

struct cursor find_note(const struct object *object, const char *owner, uint32_t type)
{
	struct cursor found = cursor_over(NULL, 0, 0);
	size_t searched = 0;

	for (size_t i = 0; i < object->section_count && found.failed; i++) {
		const Elf64_Shdr *section = &object->sections[i];
		Elf64_Phdr area = {
			.p_offset = section->sh_offset,
			.p_filesz = section->sh_size,
			.p_align = section->sh_addralign,
		};

		if (section->sh_type == SHT_NOTE && searched++ < MAX_NOTE_AREAS)
			found = search_notes(object, &area, owner, type);
	}
	for (size_t i = 0; i < object->program_header_count && found.failed; i++) {
		Elf64_Phdr area = object->program_headers[i];

		if (area.p_type != PT_NOTE)
			continue;
		found = search_notes(object, &area, owner, type);
		/* Some linkers put notes aligned to 4 in a segment aligned to 8. */
		area.p_align = 4;
		if (found.failed)
			found = search_notes(object, &area, owner, type);
	}
	return found;
}

bool build_id_text(struct cursor id, char text[BUILD_ID_TEXT_BYTES])
{
	if (id.left < 2 || id.left > MAX_BUILD_ID_BYTES)
		return false;
	for (size_t i = 0; i < id.left; i++)
		snprintf(text + 2 * i, 3, "%02x", id.bytes[i]);
	return true;
}
