/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "symbols/symbols.h"

/* The ways to write a symbol's name. Strings are for the caller to free, or NULL without memory. */

/* `ns::f`, for _ZN2ns1fEi.isra.0. */
char *spell_short(const struct symbol *symbol);

/* `ns::f(int).isra.0`. */
char *spell_full(const struct symbol *symbol);

/* `.isra.0`, or an empty string; borrowed. */
static inline const char *clone_suffix(const struct symbol *symbol)
{
	return symbol->name + symbol->base_length;
}

/* `Box<int>::get[abi:cxx11]` becomes `Box::get`, and Rust's `f::<u8>` becomes `f`. */
void strip_template_arguments(char *name);

/* Both pass over spaces, which demanglers and people place differently. */
uint64_t spelling_hash(const char *text);
bool spelling_equal(const char *a, const char *b);
