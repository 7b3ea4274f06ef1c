/* SPDX-License-Identifier: MIT */
#pragma once

#include "base/vec.h"

/* A command line that is being typed, split as a shell would split it. */
struct typed_line {
	VEC(char *) words; /* without quotes, and with $NAME and ~/ expanded */
	size_t current;	   /* the word that ends at the cursor, which may be empty */
	char open_quote;   /* at the cursor, or 0 */
	char *replaced;	   /* the end of that word as typed, which readline will replace */
};

/*
 * Takes the text on each side of the cursor, and the characters at which readline breaks words.
 * A $(...) is kept as it is, never run. Returns 0 or -ENOMEM; free the line either way.
 */
int typed_line_split(const char *before, const char *after, const char *breaks,
		     struct typed_line *line);
void typed_line_free(struct typed_line *line);

/* Prints `text` as it must be typed at the cursor. */
void typed_line_print_quoted(const struct typed_line *line, const char *text);
