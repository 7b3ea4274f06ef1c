/* SPDX-License-Identifier: MIT */
#pragma once

enum mangling {
	MANGLING_NONE,
	MANGLING_CXX,
	MANGLING_RUST,
};

enum demangle_style {
	DEMANGLE_NAME,	    /* ns::f<int> */
	DEMANGLE_SIGNATURE, /* int ns::f<int>(char const*); for Rust, the same as DEMANGLE_NAME */
};

/* Judged by the look of the name alone, which is cheap. */
enum mangling mangling_of(const char *name);

/*
 * Returns a string for the caller to free, without Rust's hash and without any clone suffix (which
 * is symbol->name + symbol->base_length). NULL if the name is not mangled, or is malformed or over
 * a limit.
 */
char *demangle(const char *name, enum demangle_style style);

struct symbol;

/* Its name with any clone suffix, demangled if it can be, for the caller to free; or NULL. */
char *demangle_symbol(const struct symbol *symbol);
