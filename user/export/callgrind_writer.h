/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdio.h>

#include "capture/reader.h"

/* What the callgrind exports of calls and of stack samples share. */

#define CALLGRIND_UNKNOWN "???"

struct callgrind_writer {
	FILE *to;
	bool *is_named; /* by name number */
	int status;	/* -ENOMEM once a line has been left out */
};

struct callgrind_function {
	size_t number; /* a recursive call has its own */
	const char *name;
	const char *file; /* or NULL */
	bool is_recursive;
};

/* The header's lines about the capture itself. */
void callgrind_begin(struct callgrind_writer *out, const struct capture *capture);

/* Control codes in `text` are escaped. */
void callgrind_line(struct callgrind_writer *out, const char *before, const char *text,
		    const char *after);

/* `prefix` is "c" for a callee, and otherwise empty. */
void callgrind_name_function(struct callgrind_writer *out, const char *prefix,
			     const struct callgrind_function *function);
