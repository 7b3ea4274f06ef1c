// SPDX-License-Identifier: MIT
#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

void error_set(struct error *err, const char *format, ...)
{
	struct error formatted;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(formatted.message, sizeof(formatted.message), format, arguments);
	va_end(arguments);
	*err = formatted;
}
