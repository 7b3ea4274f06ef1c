// SPDX-License-Identifier: MIT
#include "symbols/elf_symbols.h"

#include <string.h>

#define VERSION_NUMBER_MASK 0x7fff
#define VERSION_HIDDEN 0x8000
#define MAX_VERSION_NAME_BYTES 256

/* Names may overlap, so a small table could otherwise cost time and memory without end. */
static bool names_are_sound(const struct elf_symbols *table)
{
	uint64_t total = 0;

	for (size_t i = 0; i < table->count; i++) {
		const char *name = string_at(table->names, table->entries[i].st_name);

		total += name ? strlen(name) : 0;
		if (!name || total > MAX_TABLE_BYTES)
			return false;
	}
	return true;
}

int elf_symbols_load_static(const struct object *object, struct elf_symbols *table,
			    struct error *err)
{
	const Elf64_Shdr *section = section_of_type(object, SHT_SYMTAB);

	*table = (struct elf_symbols){ 0 };
	if (!section)
		return 0;
	table->entries = section_table(object, section, 8);
	if (!table->entries || section->sh_entsize != sizeof(Elf64_Sym) ||
	    section->sh_link >= object->section_count)
		return fail_damaged(err, object, "symbol table");
	table->count = section->sh_size / sizeof(Elf64_Sym);
	table->names = section_strings(object, &object->sections[section->sh_link]);
	return names_are_sound(table) ? 0 : fail_damaged(err, object, "table of symbol names");
}

/* The last symbol ends the chain that starts highest. Returns 0 if the table is malformed. */
static uint64_t count_by_gnu_hash(const struct object *object, uint64_t address)
{
	struct cursor hash = cursor_at_address(object, address, MAX_TABLE_BYTES / 8);
	uint64_t bucket_count = cursor_unsigned(&hash, 4);
	uint64_t first_hashed = cursor_unsigned(&hash, 4);
	uint64_t bloom_words = cursor_unsigned(&hash, 4);
	uint64_t last = 0;

	cursor_take(&hash, 4 + 8 * bloom_words);
	for (uint64_t i = 0; i < bucket_count && !hash.failed; i++) {
		uint64_t start = cursor_unsigned(&hash, 4);

		last = start > last ? start : last;
	}
	if (last < first_hashed)
		return hash.failed ? 0 : first_hashed;
	cursor_take(&hash, 4 * (last - first_hashed));
	while (!hash.failed && !(cursor_unsigned(&hash, 4) & 1))
		last++;
	return hash.failed ? 0 : last + 1;
}

/* A file that exports nothing may have an empty hash table, which hides its imports. */
static uint64_t count_by_relocations(const struct object *object, int64_t tag, int64_t size_tag)
{
	uint64_t size = dynamic_value(object, size_tag), count = 0;
	const Elf64_Rela *entries = table_at_address(object, dynamic_value(object, tag), size, 8);

	for (size_t i = 0; entries && i < size / sizeof(*entries); i++)
		if (ELF64_R_SYM(entries[i].r_info) >= count)
			count = ELF64_R_SYM(entries[i].r_info) + 1;
	return count;
}

static uint64_t count_dynamic_symbols(const struct object *object)
{
	const Elf64_Shdr *section = section_of_type(object, SHT_DYNSYM);
	uint64_t hash_address = dynamic_value(object, DT_HASH);

	if (section)
		return section->sh_size / sizeof(Elf64_Sym);
	if (hash_address) {
		struct cursor hash = cursor_at_address(object, hash_address + 4, 4);

		return cursor_unsigned(&hash, 4);
	}

	uint64_t hashed = count_by_gnu_hash(object, dynamic_value(object, DT_GNU_HASH));
	uint64_t data = count_by_relocations(object, DT_RELA, DT_RELASZ);
	uint64_t calls = count_by_relocations(object, DT_JMPREL, DT_PLTRELSZ);
	uint64_t relocated = data > calls ? data : calls;

	return hashed > relocated ? hashed : relocated;
}

static bool read_record(const struct object *object, uint64_t address, void *record, size_t size)
{
	const uint8_t *bytes = object_bytes(object, address, size);

	if (bytes)
		memcpy(record, bytes, size);
	return bytes;
}

static int name_version(struct elf_symbols *table, uint16_t number, uint32_t name_offset)
{
	const char *name = string_at(table->names, name_offset);

	if (!name || strnlen(name, MAX_VERSION_NAME_BYTES) == MAX_VERSION_NAME_BYTES)
		return -EBADMSG;
	number &= VERSION_NUMBER_MASK;
	while (table->version_names.count <= number)
		if (vec_push(&table->version_names, NULL))
			return -ENOMEM;
	table->version_names.items[number] = name;
	return 0;
}

static int read_defined_versions(const struct object *object, struct elf_symbols *table)
{
	uint64_t address = dynamic_value(object, DT_VERDEF);

	for (size_t seen = 0; address; seen++) {
		Elf64_Verdef version;
		Elf64_Verdaux name;

		if (seen > VERSION_NUMBER_MASK ||
		    !read_record(object, address, &version, sizeof(version)) ||
		    !read_record(object, address + version.vd_aux, &name, sizeof(name)))
			return -EBADMSG;

		bool names_the_file = version.vd_flags & VER_FLG_BASE;
		int status =
			names_the_file ? 0 : name_version(table, version.vd_ndx, name.vda_name);

		if (status)
			return status;
		address = version.vd_next ? address + version.vd_next : 0;
	}
	return 0;
}

static int read_needed_versions(const struct object *object, struct elf_symbols *table)
{
	uint64_t address = dynamic_value(object, DT_VERNEED);
	size_t seen = 0;

	while (address) {
		Elf64_Verneed library;
		Elf64_Vernaux version;

		if (seen++ > VERSION_NUMBER_MASK ||
		    !read_record(object, address, &library, sizeof(library)))
			return -EBADMSG;

		uint64_t at = address + library.vn_aux;

		for (size_t i = 0; i < library.vn_cnt; i++, seen++) {
			if (!read_record(object, at, &version, sizeof(version)))
				return -EBADMSG;

			int status = name_version(table, version.vna_other, version.vna_name);

			if (status)
				return status;
			at += version.vna_next;
		}
		address = library.vn_next ? address + library.vn_next : 0;
	}
	return 0;
}

static int read_versions(const struct object *object, struct elf_symbols *table)
{
	uint64_t address = dynamic_value(object, DT_VERSYM);

	if (!address)
		return 0;
	table->version_numbers = table_at_address(object, address, 2 * table->count, 2);
	if (!table->version_numbers)
		return -EBADMSG;
	return read_defined_versions(object, table) ?: read_needed_versions(object, table);
}

int elf_symbols_load_dynamic(const struct object *object, struct elf_symbols *table,
			     struct error *err)
{
	uint64_t address = dynamic_value(object, DT_SYMTAB);

	*table = (struct elf_symbols){ 0 };
	if (!address)
		return 0;
	table->count = count_dynamic_symbols(object);
	table->entries = table_at_address(object, address, table->count * sizeof(Elf64_Sym), 8);
	table->names = dynamic_strings(object);
	if (!table->entries || !names_are_sound(table))
		return fail_damaged(err, object, "dynamic symbol table");

	int status = read_versions(object, table);

	if (status == -ENOMEM)
		return fail_no_memory(err);
	return status ? fail_damaged(err, object, "table of symbol versions") : 0;
}

void elf_symbols_free(struct elf_symbols *table)
{
	vec_free(&table->version_names);
	table->count = 0;
}

const char *elf_symbol_version(const struct elf_symbols *table, size_t index)
{
	if (!table->version_numbers)
		return NULL;

	size_t number = table->version_numbers[index] & VERSION_NUMBER_MASK;

	return number < table->version_names.count ? table->version_names.items[number] : NULL;
}

bool elf_symbol_is_old_version(const struct elf_symbols *table, size_t index)
{
	return table->version_numbers && (table->version_numbers[index] & VERSION_HIDDEN);
}
