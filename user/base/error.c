// SPDX-License-Identifier: MIT
#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void error_set(struct error *err, const char *format, ...)
{
	struct error formatted = { 0 };
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(formatted.message, sizeof(formatted.message), format, arguments);
	va_end(arguments);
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
