// SPDX-License-Identifier: MIT
#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/text.h"

#define ERASE_LINE "\r\033[K"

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

PRINTF_LIKE(2, 0) static void write_line(const char *prefix, const char *format, va_list arguments)
{
	auto_free char *printable = NULL;
	char text[4096];

	if (log_quiet && !log_verbose)
		return;
	vsnprintf(text, sizeof(text), format, arguments);
	printable = text_printable(text);
	log_clear_live();
	fprintf(stderr, "uprof: %s%s\n", log_quiet ? "debug: " : prefix,
		printable ? printable : "out of memory");
}

void log_status(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	write_line("", format, arguments);
	va_end(arguments);
}

void log_warning(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	write_line("warning: ", format, arguments);
	va_end(arguments);
}

void log_debug(const char *format, ...)
{
	va_list arguments;

	if (!log_verbose)
		return;
	va_start(arguments, format);
	write_line("debug: ", format, arguments);
	va_end(arguments);
}

void log_live(const char *format, ...)
{
	auto_free char *printable = NULL;
	struct winsize window = { 0 };
	va_list arguments;
	char text[256];

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	printable = text_printable(text);
	ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
	fprintf(stderr, ERASE_LINE "%.*s", window.ws_col ? window.ws_col - 1 : 79, printable ?: "");
	live_line_shown = true;
}
