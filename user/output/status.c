// SPDX-License-Identifier: MIT
#include "output/status.h"

#include <stdarg.h>
#include <string.h>

#include "base/log.h"
#include "output/page.h"

#define LOG_PREFIX "uprof: "
#define INDENT "  "

/* What is in quotes counts as one word, since it is often a command to copy. */
static const char *word_end(const char *word)
{
	const char *opening = word + (*word == '(');
	const char *closing = *opening == '\'' ? strchr(opening + 1, '\'') : NULL;

	return strchrnul(closing ?: word, ' ');
}

static const char *line_end(const char *line, int width)
{
	const char *limit = text_skip(line, width);
	const char *end = word_end(line);

	while (*end && word_end(end + 1) <= limit)
		end = word_end(end + 1);
	return end;
}

void status_wrapped(const char *format, ...)
{
	struct page page = page_for_rows(stderr);
	va_list arguments;
	char text[4096];

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	for (const char *line = text, *indent = ""; *line; indent = INDENT) {
		const char *end =
			line_end(line, page.width - text_width(LOG_PREFIX) - text_width(indent));

		log_status("%s%.*s", indent, (int)(end - line), line);
		line = end + strspn(end, " ");
	}
}
