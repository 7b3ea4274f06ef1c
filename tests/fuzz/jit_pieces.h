/* SPDX-License-Identifier: MIT */
#pragma once

#include "symbols/jit_table.h"

/* A runtime's file is read while it grows, so its names must not depend on where it is cut. */

/* Returns where the next piece starts, counted from this one. */
typedef uint64_t jit_parser(void *state, const void *piece, size_t bytes, struct jit_table *table);

/* Each state is that of a fresh parser. One gets the file whole, and the other in pieces. */
void require_same_names_in_pieces(jit_parser *parse, void *whole_state, void *pieces_state,
				  const uint8_t *data, size_t size);
