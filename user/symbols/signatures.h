/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "base/vec.h"

struct symbols;

/*
 * What DWARF says of some functions' parameters and of the types that those lead to. Records refer
 * to one another by index, and to names by offset in `text`. Every index is in range, but sizes and
 * offsets are the file's word, and a type may contain itself. Typedefs and qualifiers are resolved.
 */

enum type_kind {
	TYPE_VOID, /* also what no expression can reach; index 0 is one */
	TYPE_INTEGER,
	TYPE_FLOAT,
	TYPE_COMPLEX,
	TYPE_VECTOR,
	TYPE_POINTER,
	TYPE_REFERENCE,
	TYPE_ARRAY,
	TYPE_STRUCT, /* or a class or union */
	TYPE_INCOMPLETE,
	TYPE_UNSUPPORTED,
};

/* C++ passes an object by a hidden address if copying or destroying it runs code. */
enum copying {
	COPYING_TRIVIAL,
	COPYING_UNKNOWN,
	COPYING_BY_CODE,
};

struct type {
	enum type_kind kind;
	uint32_t name;
	uint64_t size;	 /* in bytes; 0 for an array of unknown length */
	uint32_t target; /* of a pointer, reference or array */
	uint32_t first_field;
	uint32_t field_count;
	uint32_t alignment;   /* 0 unless the source sets one */
	enum copying copying; /* leaving its fields aside */
	uint32_t is_signed;
};

enum field_kind {
	FIELD_DATA,
	FIELD_BASE,
	FIELD_VIRTUAL_BASE, /* its offset is not known */
};

struct field {
	enum field_kind kind;
	uint32_t name;
	uint32_t type;
	uint32_t bit_size; /* 0 unless it is a bitfield */
	uint64_t bit_offset;
};

struct enumerator {
	uint32_t name;
	int64_t value;
};

enum piece_kind {
	PIECE_MISSING,
	PIECE_REGISTER, /* `value` is DWARF's number for it */
	PIECE_STACK,	/* `value` bytes above the return address's slot */
	PIECE_CONSTANT,
};

struct piece {
	enum piece_kind kind;
	uint64_t size;
	int64_t value;
};

#define MAX_PIECES 16

/* Where a value is as its function is entered: its bytes in order, or else its address. */
struct location {
	struct piece pieces[MAX_PIECES];
	uint32_t count;
	uint32_t is_address;
};

enum whereabouts {
	WHEREABOUTS_NONE,
	/* It has a place, but not yet at the entry, or none that can be expressed. */
	WHEREABOUTS_LATER,
	/* One place is given for the whole function, which may hold only after the prologue. */
	WHEREABOUTS_THROUGHOUT,
	WHEREABOUTS_AT_ENTRY,
};

struct parameter {
	uint32_t name;
	uint32_t type;
	enum whereabouts whereabouts;
	struct location location; /* for the last two */
};

enum source_language {
	LANGUAGE_OTHER,
	LANGUAGE_C_FAMILY,
	LANGUAGE_GO,
};

struct signature {
	uint64_t address;
	uint32_t first_parameter;
	uint32_t parameter_count;
	uint32_t result;
	enum source_language language;
	uint32_t by_gcc;
	uint32_t is_untracked; /* optimised, yet each variable is given one place */
	uint32_t is_external;
	uint32_t has_own_convention;
};

struct signatures {
	VEC(struct signature) functions;
	VEC(struct parameter) parameters;
	VEC(struct type) types;
	VEC(struct field) fields;
	VEC(struct enumerator) enumerators;
	VEC(char) text;
};

struct signature_wishes {
	VEC(uint64_t) addresses; /* of functions' entries */
	/* Only pointers in parameters and fields of these names are followed. */
	VEC(const char *) names;
};

/* Leaves out functions that DWARF does not describe. Free the signatures either way. */
int signatures_load(const struct symbols *symbols, const struct signature_wishes *wishes,
		    struct signatures *signatures, struct error *err);
void signatures_free(struct signatures *signatures);

/* Or NULL. */
const struct signature *signatures_find(const struct signatures *signatures, uint64_t address);

static inline const struct type *signatures_type(const struct signatures *signatures,
						 uint32_t index)
{
	return &signatures->types.items[index];
}

/* Empty for what has no name. */
static inline const char *signatures_name(const struct signatures *signatures, uint32_t offset)
{
	return signatures->text.items + offset;
}
