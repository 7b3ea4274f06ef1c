// SPDX-License-Identifier: MIT
#include "tests/fuzz/fuzz.h"

#include <stdio.h>
#include <string.h>

void fuzz_fail(const char *file, int line, const char *condition)
{
	fprintf(stderr, "%s:%d: this does not hold: %s\n", file, line, condition);
	abort();
}

void require_explained(const struct error *err)
{
	require(err->message[0]);
	require(!err->quote[0] || err->caret <= strlen(err->quote));
}

void *exact_copy(const void *bytes, size_t size)
{
	void *copy = malloc(size ?: 1);

	require(copy);
	return memcpy(copy, bytes, size);
}

line_list lines_of(const uint8_t *data, size_t size)
{
	line_list lines = { 0 };

	for (size_t at = 0; at < size;) {
		const uint8_t *end = memchr(data + at, '\n', size - at) ?: data + size;
		char *line = strndup((const char *)data + at, end - data - at);

		require(line && !vec_push(&lines, line));
		at = end - data + 1;
	}
	return lines;
}

void lines_free(line_list *lines)
{
	vec_for_each(line, lines)
		free(*line);
	vec_free(lines);
}
