// SPDX-License-Identifier: MIT
#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/text.h"

#define ERASE_LINE "\r\033[K"
#define PREFIX "uprof: "
#define INDENT "  "
#define MIN_COLUMNS 40

enum layout {
	WRAPPED,
	ONE_LINE
};

static bool log_verbose;
static bool log_quiet;
static bool live_line_shown;

void log_set_verbose(bool verbose)
{
	log_verbose = verbose;
}

void log_set_quiet(bool quiet)
{
	log_quiet = quiet;
}

void log_clear_live(void)
{
	if (live_line_shown)
		fputs(ERASE_LINE, stderr);
	live_line_shown = false;
}

/* 0 if stderr is no terminal, or one that does not say. */
static int terminal_columns(void)
{
	struct winsize window;

	return ioctl(STDERR_FILENO, TIOCGWINSZ, &window) ? 0 : window.ws_col;
}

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

static void write_wrapped(const char *label, const char *line, int columns)
{
	do {
		const char *end = line_end(line, columns - text_width(PREFIX) - text_width(label));

		fprintf(stderr, PREFIX "%s%.*s\n", label, (int)(end - line), line);
		line = end + strspn(end, " ");
		label = INDENT;
	} while (*line);
}

PRINTF_LIKE(3, 0)
static void write_message(const char *label, enum layout layout, const char *format,
			  va_list arguments)
{
	auto_free char *printable = NULL;
	char text[4096];
	int columns;

	if (log_quiet && !log_verbose)
		return;
	if (log_quiet)
		label = "debug: ";
	vsnprintf(text, sizeof(text), format, arguments);
	printable = text_printable(text);
	columns = terminal_columns();
	log_clear_live();
	if (layout == WRAPPED && columns && printable)
		write_wrapped(label, printable, MAX(columns, MIN_COLUMNS));
	else
		fprintf(stderr, PREFIX "%s%s\n", label, printable ?: "out of memory");
}

void log_verbatim(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	write_message("", ONE_LINE, format, arguments);
	va_end(arguments);
}

void log_status(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	write_message("", WRAPPED, format, arguments);
	va_end(arguments);
}

void log_warning(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	write_message("warning: ", WRAPPED, format, arguments);
	va_end(arguments);
}

void log_debug(const char *format, ...)
{
	va_list arguments;

	if (!log_verbose)
		return;
	va_start(arguments, format);
	write_message("debug: ", ONE_LINE, format, arguments);
	va_end(arguments);
}

void log_live(const char *format, ...)
{
	auto_free char *printable = NULL;
	va_list arguments;
	char text[256];

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	printable = text_printable(text);
	fprintf(stderr, ERASE_LINE "%.*s", (terminal_columns() ?: 80) - 1, printable ?: "");
	live_line_shown = true;
}
