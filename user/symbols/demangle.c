// SPDX-License-Identifier: MIT
#include "symbols/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/name_suffixes.h"
#include "base/text.h"
#include "symbols/bounds.h"
#include "symbols/symbols.h"

#define DIGITS "0123456789"
#define UPPER_CASE "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define BASE62 DIGITS UPPER_CASE "abcdefghijklmnopqrstuvwxyz"
#define RUST_CRATE_HASH_DIGITS 11
/* libiberty's own limit, which keeps its recursion within the stack. */
#define MAX_CXX_BYTES (DEMANGLE_RECURSION_LIMIT / 2)
#define MAX_RUST_BYTES 4096

struct output {
	char text[MAX_DEMANGLED_BYTES];
	size_t length;
	jmp_buf overflow;
};

/* The length up to and including the "17h<hash>E" that ends a legacy Rust name, or 0. */
static size_t legacy_rust_length(const char *name)
{
	if (!text_starts_with(name, "_ZN"))
		return 0;
	for (const char *mark = name; (mark = strstr(mark, "17h")); mark++) {
		const char *hash = mark + strlen("17h");
		const char *end = hash + strspn(hash, DIGITS "abcdef");

		if (end - hash == RUST_HASH_DIGITS && end[0] == 'E' && (!end[1] || end[1] == '.'))
			return end + 1 - name;
	}
	return 0;
}

enum mangling mangling_of(const char *name)
{
	if (name[0] != '_')
		return MANGLING_NONE;
	if (name[1] == 'Z')
		return legacy_rust_length(name) ? MANGLING_RUST : MANGLING_CXX;
	/* A v0 path ends in a crate's name, whose length is in digits. */
	if (name[1] == 'R' && name[2] && strchr("CNMXYI", name[2]) && strpbrk(name, DIGITS))
		return MANGLING_RUST;
	return MANGLING_NONE;
}

/*
 * Back references let a short name expand without end. Most of that is stopped by the limit on
 * output, but libiberty does some of it in silence: counting through Rust's bound lifetimes, and
 * searching C++ types for parameter packs.
 */
static bool binds_many_lifetimes(const char *name)
{
	for (const char *binder = name; (binder = strchr(binder + 1, 'G'));) {
		size_t digits = strspn(binder + 1, BASE62);

		if ((binder[-1] == 'F' || binder[-1] == 'D') && digits > 1 &&
		    binder[digits + 1] == '_')
			return true;
	}
	return false;
}

/* A crate's hash may look like a binder by chance. It is never printed, so it can be respelled. */
static void respell_crate_hashes(char *name)
{
	while ((name = strstr(name, "Cs"))) {
		name += strlen("Cs");

		size_t digits = strspn(name, BASE62);

		if (digits > RUST_CRATE_HASH_DIGITS || name[digits] != '_')
			continue;
		for (size_t i = 1; i < digits; i++)
			if (name[i] == 'G' && (name[i - 1] == 'F' || name[i - 1] == 'D'))
				name[i] = 'H';
	}
}

static bool is_leaf(enum demangle_component_type type)
{
	switch (type) {
	case DEMANGLE_COMPONENT_NAME:
	case DEMANGLE_COMPONENT_OPERATOR:
	case DEMANGLE_COMPONENT_BUILTIN_TYPE:
	case DEMANGLE_COMPONENT_SUB_STD:
	case DEMANGLE_COMPONENT_CHARACTER:
	case DEMANGLE_COMPONENT_NUMBER:
	case DEMANGLE_COMPONENT_TEMPLATE_PARAM:
	case DEMANGLE_COMPONENT_FUNCTION_PARAM:
	case DEMANGLE_COMPONENT_UNNAMED_TYPE:
		return true;
	default:
		return false;
	}
}

/* The nodes are one array, which tells a child from the other things that the union may hold. */
struct tree {
	const struct demangle_component *nodes;
	size_t bytes;
	size_t visits_left;
};

// NOLINTNEXTLINE(misc-no-recursion): each level uses up one of a bounded number of visits
static bool walk_within_budget(struct tree *tree, const struct demangle_component *node)
{
	uintptr_t offset = (uintptr_t)node - (uintptr_t)tree->nodes;

	if (offset >= tree->bytes || offset % sizeof(*node))
		return true;
	if (!tree->visits_left)
		return false;
	tree->visits_left--;
	return is_leaf(node->type) || (walk_within_budget(tree, node->u.s_binary.left) &&
				       walk_within_budget(tree, node->u.s_binary.right));
}

static bool has_oversized_packs(const char *name, int options)
{
	if (!strchr(name, 'J') && !strstr(name, "Dp") && !strstr(name, "sp") &&
	    !strstr(name, "sZ") && !strstr(name, "sP"))
		return false;

	void *nodes = NULL;
	const struct demangle_component *root = cplus_demangle_v3_components(name, options, &nodes);
	struct tree tree = { nodes, 2 * strlen(name) * sizeof(*root), MAX_DEMANGLED_BYTES };

	bool oversized = !root || !walk_within_budget(&tree, root);

	free(nodes);
	return oversized;
}

static void append(const char *text, size_t length, void *context)
{
	struct output *output = context;

	if (length >= sizeof(output->text) - output->length)
		longjmp(output->overflow, 1);
	/* Rust's demangler gives NULL for an empty name. */
	if (length)
		memcpy(output->text + output->length, text, length);
	output->length += length;
}

typedef int demangler(const char *name, int options, demangle_callbackref emit, void *context);

static char *run_demangler(demangler *run, const char *name, int options)
{
	struct output output;

	output.length = 0;
	if (setjmp(output.overflow))
		return NULL;
	if (!run(name, options, append, &output) || !output.length)
		return NULL;
	return strndup(output.text, output.length);
}

char *demangle(const char *name, enum demangle_style style)
{
	enum mangling mangling = mangling_of(name);
	int options = DMGL_ANSI | (style == DEMANGLE_SIGNATURE ? DMGL_PARAMS : 0);
	char base[MAX_RUST_BYTES + 1];

	if (mangling == MANGLING_NONE)
		return NULL;

	size_t length = legacy_rust_length(name) ?: strcspn(name, ".");

	if (length > MAX_RUST_BYTES)
		return NULL;
	memcpy(base, name, length);
	base[length] = '\0';
	if (mangling == MANGLING_RUST) {
		bool is_v0 = base[1] == 'R';

		if (is_v0)
			respell_crate_hashes(base);
		if (is_v0 && binds_many_lifetimes(base))
			return NULL;

		char *text = run_demangler(rust_demangle_callback, base, 0);

		if (text || is_v0)
			return text;
	}
	if (length > MAX_CXX_BYTES || has_oversized_packs(base, options))
		return NULL;
	return run_demangler(cplus_demangle_v3_callback, base, options);
}

char *demangle_symbol(const struct symbol *symbol)
{
	char *plain = demangle(symbol->name, DEMANGLE_NAME), *whole;

	if (!plain)
		return strdup(symbol->name);
	whole = text_format("%s%s", plain, symbol->name + symbol->base_length);
	free(plain);
	return whole;
}
