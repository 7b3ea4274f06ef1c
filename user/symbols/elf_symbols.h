/* SPDX-License-Identifier: MIT */
#pragma once

#include "symbols/tables.h"

/* A .symtab or .dynsym. Every name is in the string table, and names are bounded in total. */
struct elf_symbols {
	const Elf64_Sym *entries;
	size_t count;
	struct string_table names;
	const uint16_t *version_numbers; /* for each entry, or NULL */
	VEC(const char *) version_names; /* by number */
};

/* A file without the table gives an empty one. Free it even on failure. */
int elf_symbols_load_static(const struct object *object, struct elf_symbols *table,
			    struct error *err);
int elf_symbols_load_dynamic(const struct object *object, struct elf_symbols *table,
			     struct error *err);
void elf_symbols_free(struct elf_symbols *table);

static inline const char *elf_symbol_name(const struct elf_symbols *table, size_t index)
{
	return table->names.text + table->entries[index].st_name;
}

/* NULL if it has none. */
const char *elf_symbol_version(const struct elf_symbols *table, size_t index);
bool elf_symbol_is_old_version(const struct elf_symbols *table, size_t index);
