// SPDX-License-Identifier: MIT
#include "cli/failure.h"

#include <stdarg.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "base/text.h"

int usage_error(const struct command *command, const char *format, ...)
{
	va_list arguments;
	char text[2048];

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	log_status("%s; see 'uprof %s --help'", text, command->name);
	return EXIT_USAGE;
}

static void print_quote(const struct error *err)
{
	auto_free char *before = strndup(err->quote, err->quote[0] ? err->caret : 0);
	auto_free char *shown = before ? text_printable(before) : NULL;
	int columns = 0;

	if (!err->quote[0] || !shown)
		return;
	for (const char *c = shown; *c; c++)
		columns += (*c & 0xc0) != 0x80; /* not the rest of a UTF-8 character */
	log_verbatim("    %s", err->quote);
	log_verbatim("    %*s^", columns, "");
}

int report_usage_failure(const struct command *command, const struct error *err)
{
	usage_error(command, "%s", err->message);
	print_quote(err);
	return EXIT_USAGE;
}

int report_failure(const struct error *err)
{
	log_status("%s", err->message);
	print_quote(err);
	return EXIT_FAILED;
}

int report_no_memory(void)
{
	struct error err;

	(void)fail_no_memory(&err);
	return report_failure(&err);
}
