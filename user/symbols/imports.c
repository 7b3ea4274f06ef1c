// SPDX-License-Identifier: MIT
#include "symbols/imports.h"

#include <string.h>

#include "arch/abi.h"
#include "base/sorted.h"
#include "symbols/elf_symbols.h"

/* <elf.h> has these only from glibc 2.36. */
#ifndef DT_RELR
#define DT_RELRSZ 35
#define DT_RELR 36
#endif

struct imports {
	VEC(struct import) symbols;
	VEC(struct relocation) relocations;
};

struct loader {
	const struct object *object;
	struct elf_symbols table;
	struct imports *imports;
};

static enum relocation_kind kind_of(uint32_t type)
{
	switch (type) {
	case ARCH_RELOCATION_JUMP_SLOT:
		return RELOCATION_JUMP_SLOT;
	case ARCH_RELOCATION_GLOB_DAT:
		return RELOCATION_GLOB_DAT;
	case ARCH_RELOCATION_ABSOLUTE:
		return RELOCATION_ABSOLUTE;
	case ARCH_RELOCATION_RELATIVE:
		return RELOCATION_RELATIVE;
	case ARCH_RELOCATION_IRELATIVE:
		return RELOCATION_IRELATIVE;
	default:
		return RELOCATION_OTHER;
	}
}

static int add_relocation(struct loader *loader, struct relocation relocation)
{
	if (loader->imports->relocations.count == MAX_RELOCATIONS)
		return -EBADMSG;
	return vec_push(&loader->imports->relocations, relocation);
}

static int add_explicit(struct loader *loader, const Elf64_Rela *entry)
{
	size_t index = ELF64_R_SYM(entry->r_info);
	struct relocation relocation = {
		.slot = entry->r_offset,
		.addend = entry->r_addend,
		.kind = kind_of(ELF64_R_TYPE(entry->r_info)),
	};

	if (ELF64_R_TYPE(entry->r_info) == ARCH_RELOCATION_NONE)
		return 0;
	if (index) {
		if (index >= loader->table.count)
			return -EBADMSG;
		relocation.symbol = elf_symbol_name(&loader->table, index);
		if (loader->table.entries[index].st_shndx != SHN_UNDEF)
			relocation.definition = loader->table.entries[index].st_value;
	}
	return add_relocation(loader, relocation);
}

static int add_explicit_table(struct loader *loader, uint64_t address, uint64_t size)
{
	if (!size)
		return 0;

	const Elf64_Rela *entries = table_at_address(loader->object, address, size, 8);
	int status = entries ? 0 : -EBADMSG;

	for (size_t i = 0; !status && i < size / sizeof(*entries); i++)
		status = add_explicit(loader, &entries[i]);
	return status;
}

static int add_packed(struct loader *loader, uint64_t slot)
{
	struct cursor word = cursor_at_address(loader->object, slot, 8);
	struct relocation relocation = {
		.slot = slot,
		.addend = cursor_unsigned(&word, 8),
		.kind = RELOCATION_RELATIVE,
	};

	return word.failed ? -EBADMSG : add_relocation(loader, relocation);
}

/* An even word is a slot; an odd one is a bitmap of the 63 slots that come next. */
static int add_packed_table(struct loader *loader, uint64_t address, uint64_t size)
{
	if (!size)
		return 0;

	const uint64_t *words = table_at_address(loader->object, address, size, 8);
	int status = words ? 0 : -EBADMSG;
	uint64_t next = 0;

	for (size_t i = 0; !status && i < size / 8; i++) {
		if (!(words[i] & 1)) {
			status = add_packed(loader, words[i]);
			next = words[i] + 8;
			continue;
		}
		for (uint64_t bits = words[i] >> 1; !status && bits; bits &= bits - 1)
			status = add_packed(loader, next + 8ULL * __builtin_ctzll(bits));
		next += 8ULL * 63;
	}
	return status;
}

static int add_dynamic_relocations(struct loader *loader)
{
	const struct object *object = loader->object;
	uint64_t data = dynamic_value(object, DT_RELA), calls = dynamic_value(object, DT_JMPREL);
	uint64_t data_size = dynamic_value(object, DT_RELASZ);
	int status = add_explicit_table(loader, data, data_size);

	/* The first table may take in the second. */
	if (!status && calls - data >= data_size)
		status = add_explicit_table(loader, calls, dynamic_value(object, DT_PLTRELSZ));
	return status
		       ?: add_packed_table(loader, dynamic_value(object, DT_RELR),
					   dynamic_value(object, DT_RELRSZ));
}

static int add_static_relocations(struct loader *loader)
{
	uint64_t total = 0;
	int status = 0;

	for (size_t i = 0; !status && i < loader->object->section_count; i++) {
		const Elf64_Shdr *section = &loader->object->sections[i];

		if (section->sh_type != SHT_RELA || !(section->sh_flags & SHF_ALLOC))
			continue;
		total += section->sh_size;
		status = total > MAX_TABLE_BYTES
				 ? -EBADMSG
				 : add_explicit_table(loader, section->sh_addr, section->sh_size);
	}
	return status;
}

static int add_undefined_symbols(struct loader *loader)
{
	const struct elf_symbols *table = &loader->table;

	for (size_t i = 1; i < table->count; i++) {
		struct import import = {
			.name = elf_symbol_name(table, i),
			.version = elf_symbol_version(table, i),
			.weak = ELF64_ST_BIND(table->entries[i].st_info) == STB_WEAK,
		};

		if (table->entries[i].st_shndx == SHN_UNDEF && import.name[0] &&
		    vec_push(&loader->imports->symbols, import))
			return -ENOMEM;
	}
	return 0;
}

static int compare_imports(const void *a, const void *b)
{
	const struct import *left = a, *right = b;

	return strcmp(left->name, right->name);
}

static int compare_relocations(const void *a, const void *b)
{
	const struct relocation *left = a, *right = b;

	return THREE_WAY(left->slot, right->slot);
}

static int load(struct loader *loader, struct error *err)
{
	int status = elf_symbols_load_dynamic(loader->object, &loader->table, err);

	if (status)
		return status;
	status = loader->object->dynamic_count ? add_dynamic_relocations(loader)
					       : add_static_relocations(loader);
	status = status ?: add_undefined_symbols(loader);
	if (status == -ENOMEM)
		return fail_no_memory(err);
	if (status)
		return fail_damaged(err, loader->object, "relocation table");
	vec_sort(&loader->imports->symbols, compare_imports);
	vec_sort(&loader->imports->relocations, compare_relocations);
	return 0;
}

int imports_load(const struct object *object, struct imports **imports, struct error *err)
{
	struct loader loader = { .object = object, .imports = calloc(1, sizeof(struct imports)) };
	int status = loader.imports ? load(&loader, err) : fail_no_memory(err);

	elf_symbols_free(&loader.table);
	if (status)
		imports_free(loader.imports);
	else
		*imports = loader.imports;
	return status;
}

void imports_free(struct imports *imports)
{
	if (!imports)
		return;
	vec_free(&imports->symbols);
	vec_free(&imports->relocations);
	free(imports);
}

const struct import *imports_all(const struct imports *imports, size_t *count)
{
	*count = imports->symbols.count;
	return imports->symbols.items;
}

const struct import *imports_find(const struct imports *imports, const char *name)
{
	struct import key = { .name = name };

	if (!imports->symbols.count)
		return NULL;
	return bsearch(&key, imports->symbols.items, imports->symbols.count, sizeof(key),
		       compare_imports);
}

const struct relocation *imports_relocations(const struct imports *imports, size_t *count)
{
	*count = imports->relocations.count;
	return imports->relocations.items;
}

const struct relocation *imports_relocation_at(const struct imports *imports, uint64_t slot)
{
	const struct relocation *found =
		sorted_floor(imports->relocations.items, imports->relocations.count, slot, slot);

	return found && found->slot == slot ? found : NULL;
}
