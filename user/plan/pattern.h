/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "base/vec.h"

struct module;
struct skipped_function;

/* From strictest to loosest. A pattern keeps to the first that finds anything. */
enum match_tier {
	TIER_EXACT,
	TIER_UNTEMPLATED, /* but for template arguments and ABI tags */
	TIER_GLOB,
	TIER_NONE,
};

/*
 * One way to take `[FILE:]NAME[@QUALIFIER]`. Names may hold colons and at-signs themselves, as Go's
 * `type:.eq.T` does, so a pattern can have several. Absent parts are NULL or 0.
 */
struct reading {
	char *file;
	char *name;
	char *qualifier; /* a symbol version or a file's name */
	uint64_t qualifier_address;
	char *rust_hash;
	char *needle; /* a word that the mangled form of any match must hold */
	uint64_t address;
	bool is_address;
	bool is_glob;
};

struct pattern {
	const char *text;
	VEC(struct reading) readings; /* the likeliest first */

	/* If FILE is a path: its absolute form, and the file, once found. */
	char *path;
	struct module *module;

	enum match_tier tier;
	bool has_function; /* a match that can be probed */
	const struct skipped_function *first_skipped;
	struct error *first_misfit; /* NULL, or why its expressions did not fit a match */
};

typedef VEC(struct pattern) pattern_list;

/* Borrows `text`. Fails with -EINVAL if it is malformed. Free the pattern either way. */
int pattern_parse(const char *text, struct pattern *pattern, struct error *err);
void pattern_free(struct pattern *pattern);

/* FILE if it is a path, else NULL. */
const char *pattern_path(const struct pattern *pattern);

/* Whether `name` stands for the file: `libc` for libc.so.6, `libssl` for libssl-1.1.so. */
bool is_name_of_file(const char *name, const char *file_name);
