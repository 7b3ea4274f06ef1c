/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdio.h>

#include "capture/reader.h"

/* What the callgrind exports of calls and of stack samples share. */

#define CALLGRIND_UNKNOWN "???"

struct callgrind_writer {
	FILE *to;
	bool *is_named; /* by name number */
	size_t numbers; /* how many there are, counting 0, which is not used */
	bool failed;	/* a line has been left out for lack of memory */
};

struct callgrind_function {
	size_t number; /* a recursive call has its own */
	const char *name;
	const char *file; /* or NULL */
	bool is_recursive;
};

/* Functions may have any number under `numbers`. After success, the caller must finish it. */
int callgrind_open(struct callgrind_writer *out, FILE *to, size_t numbers, struct error *err);
/* Frees the writer. A failed write does not set `err`. */
int callgrind_finish(struct callgrind_writer *out, struct error *err);

/* The header's lines about the capture itself. */
void callgrind_begin(struct callgrind_writer *out, const struct capture *capture);

/* Control codes in `text` are escaped. */
void callgrind_line(struct callgrind_writer *out, const char *before, const char *text,
		    const char *after);

/* `prefix` is "c" for a callee, and otherwise empty. */
void callgrind_name_function(struct callgrind_writer *out, const char *prefix,
			     const struct callgrind_function *function);

/* A line `KEY=NAME`, for a file and for a function that has no number. The name may be NULL. */
void callgrind_name_file(struct callgrind_writer *out, const char *key, const char *path);
void callgrind_name_symbol(struct callgrind_writer *out, const char *key, const char *symbol);
