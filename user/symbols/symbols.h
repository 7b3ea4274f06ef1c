/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "symbols/object.h"

/* The names that a file defines, from every source. All results live until symbols_free(). */
struct symbols;

enum symbol_binding {
	BINDING_GLOBAL,
	BINDING_WEAK,
	BINDING_LOCAL,
};

enum symbol_code {
	CODE_NATIVE, /* follows the C ABI; includes the C parts of a Go program */
	CODE_GO,     /* compiled Go; see go_register_abi */
	/* Go assembly or an ABI0 wrapper: r14 need not hold the goroutine. */
	CODE_GO_ASSEMBLY,
};

/* One name of a function. Aliases are the symbols that share its address. */
struct symbol {
	const char *name;    /* as in the file, without any @VERSION */
	const char *version; /* or NULL */
	uint64_t address;
	uint64_t size; /* 0 if neither it nor an alias has one */
	/* For a cold part, the function that it was split from; NULL if that cannot be told. */
	const struct symbol *parent;
	/*
	 * Of `name` less any .cold, .isra.N, .constprop.N, .part.N, .llvm.N, .lto_priv.N and such.
	 */
	uint32_t base_length;
	uint32_t unit; /* local symbols of one source file share a number other than 0 */
	enum symbol_binding binding;
	enum symbol_code code;
	bool old_version; /* name@VERSION, not name@@VERSION */
	bool exported;	  /* in .dynsym */
	bool ifunc;	  /* the address is the resolver's */
	bool cold;	  /* reached by a jump from its parent: not an entry */
};

enum symbol_source {
	SOURCE_DYNSYM = 1 << 0,
	SOURCE_SYMTAB = 1 << 1,
	SOURCE_DEBUG_FILE = 1 << 2,
	SOURCE_MINI_DEBUG_INFO = 1 << 3,
	SOURCE_GO_PCLNTAB = 1 << 4,
};

struct symbol_options {
	/* The target's, from process_open_root(), or OUR_ROOT; used only during the load. */
	int root;
	bool skip_debug_files; /* only what the file itself holds */
};

/* A debug file, MiniDebugInfo or Go table that cannot be used is a warning, not a failure. */
int symbols_load(const struct object *object, const struct symbol_options *options,
		 struct symbols **symbols, struct error *err);
void symbols_free(struct symbols *symbols);

unsigned int symbols_sources(const struct symbols *symbols); /* of enum symbol_source */
size_t symbols_warning_count(const struct symbols *symbols);
const char *symbols_warning(const struct symbols *symbols, size_t index);

/* Every function, by address. Aliases are adjacent, with the best name first. */
const struct symbol *symbols_all(const struct symbols *symbols, size_t *count);

/* The first alias that starts exactly there, or NULL. `alias_count` may be NULL. */
const struct symbol *symbols_at(const struct symbols *symbols, uint64_t address,
				size_t *alias_count);

/* The first alias of the function or cold part that covers the address, or NULL. */
const struct symbol *symbols_containing(const struct symbols *symbols, uint64_t address);

/* Each function with exactly this name in turn: pass NULL, then the last result, until NULL. */
const struct symbol *symbols_named(const struct symbols *symbols, const char *name,
				   const struct symbol *previous);

/* Likewise each cold part of the function that starts at `address`. */
const struct symbol *symbols_cold_part(const struct symbols *symbols, uint64_t address,
				       const struct symbol *previous);

/* A variable that the file defines. This searches the tables, so keep the answer. */
bool symbols_find_data(const struct symbols *symbols, const char *name, uint64_t *address);

/*
 * Counts the places where DWARF says that a function was inlined. `name` is a linkage name or a
 * plain one, and need not have a symbol. Fails with -ENODATA without DWARF, and -ETIMEDOUT if too
 * slow.
 */
int symbols_count_inlined(const struct symbols *symbols, const char *name, size_t *count,
			  struct error *err);
