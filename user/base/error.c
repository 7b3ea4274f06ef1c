// SPDX-License-Identifier: MIT
#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ENDING_BYTES 512

/* The remedy comes last, so a message that quotes a very long input loses its middle instead. */
PRINTF_LIKE(2, 0) static void keep_ending(struct error *err, const char *format, va_list arguments)
{
	char *ending = err->message + sizeof(err->message) - ENDING_BYTES;
	char *whole;
	int length = vasprintf(&whole, format, arguments);

	if (length < 0)
		return;
	snprintf(ending, ENDING_BYTES, "...%s", whole + length - (ENDING_BYTES - sizeof("...")));
	free(whole);
}

void error_set(struct error *err, const char *format, ...)
{
	struct error formatted = { 0 };
	va_list arguments;
	int length;

	va_start(arguments, format);
	length = vsnprintf(formatted.message, sizeof(formatted.message), format, arguments);
	va_end(arguments);
	if (length >= (int)sizeof(formatted.message)) {
		va_start(arguments, format);
		keep_ending(&formatted, format, arguments);
		va_end(arguments);
	}
	*err = formatted;
}

void error_point_at(struct error *err, const char *text, size_t offset)
{
	const size_t most_before = sizeof(err->quote) / 2;
	size_t skipped = offset > most_before ? offset - most_before : 0;
	const char *ellipsis = skipped ? "..." : "";

	snprintf(err->quote, sizeof(err->quote), "%s%s", ellipsis, text + skipped);
	err->caret = strlen(ellipsis) + offset - skipped;
}
