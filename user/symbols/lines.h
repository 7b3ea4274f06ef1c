/* SPDX-License-Identifier: MIT */
#pragma once

#include "symbols/confined.h"
#include "symbols/symbols.h"

/* Where an address is in one function's source. */
struct source_place {
	const char *function; /* the linkage name if DWARF has one, so perhaps mangled; or NULL */
	const char *file;     /* or NULL */
	uint32_t line;	      /* or 0 */
	uint32_t function_line;
};

/* All zeroes is an empty one. */
struct source_lines {
	VEC(struct source_place) places;
	struct place_span *spans; /* for each address */
	byte_list text;
};

/*
 * Looks up a batch of the file's own addresses, in any order, in its DWARF or its debug file's. For
 * a return address pass the one before. Fails with -ENODATA without DWARF. After a failure, as when
 * time runs out, `lines` still holds what was found until then. Free it either way.
 */
int source_lines_find(const struct symbols *symbols, const uint64_t *addresses, size_t count,
		      struct source_lines *lines, struct error *err);
void source_lines_free(struct source_lines *lines);

/*
 * The places of `addresses[index]`, innermost first: all but the last are in inlined functions.
 * `*count` is 0 where DWARF says nothing.
 */
const struct source_place *source_lines_at(const struct source_lines *lines, size_t index,
					   size_t *count);
