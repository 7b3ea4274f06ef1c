/* SPDX-License-Identifier: MIT */
#pragma once

#include "symbols/debug_file.h"
#include "symbols/elf_symbols.h"
#include "symbols/inlines.h"
#include "symbols/symbols.h"

/* The inside of `struct symbols`: symbols.c fills it and symbols_index.c orders it. */

struct name_key {
	uint64_t hash;
	uint32_t unit;
	uint32_t index;
};

struct cold_link {
	uint64_t parent_address;
	const struct symbol *part;
};

struct symbols {
	const struct object *object;
	struct debug_files debug;
	struct object *mini_debug_info;
	VEC(struct elf_symbols) tables;
	unsigned int sources;
	uint32_t unit_count;
	VEC(struct symbol) functions;
	VEC(struct name_key) by_name;
	VEC(struct cold_link) cold_links;
	string_list copied_names;
	string_list warnings;
	struct dwarf_source dwarf;
	struct inlines *inlines;
};

/* Sorts the functions, merges those that several tables list, and links cold parts. */
int symbols_index(struct symbols *symbols);
