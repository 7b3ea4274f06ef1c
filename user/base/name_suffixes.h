/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>

/* What compilers add to the end of a function's name. */

enum clone_kind {
	CLONE_RENAMED, /* only to make a local name unique */
	CLONE_ADAPTED, /* a copy that may take other arguments */
	CLONE_PART,    /* a piece that the function calls, with arguments of its own */
	CLONE_COLD,    /* a piece that the function jumps to */
};

struct clone_suffix {
	const char *word;
	enum clone_kind kind;
	bool is_bare; /* else a `.N` follows, which tells it from a name like `list.clone` */
};

/* The suffix that starts at `dot`, or NULL. */
const struct clone_suffix *clone_suffix_at(const char *dot);

#define RUST_HASH_DIGITS 16

/* The `::h` and hash that end a Rust name as some tools print it; or NULL. */
char *rust_hash_suffix(char *name);
