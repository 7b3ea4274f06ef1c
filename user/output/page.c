// SPDX-License-Identifier: MIT
#include "output/page.h"

#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/text.h"

#define DEFAULT_WIDTH 100
#define MIN_WIDTH 60
#define MAX_WIDTH 200

static const char *const style_codes[] = {
	[STYLE_BOLD] = "\033[1m",
	[STYLE_DIM] = "\033[2m",
	[STYLE_WARNING] = "\033[33m",
	[STYLE_BAR] = "\033[36m",
};

static const char *setting(const char *name)
{
	const char *value = getenv(name);

	return value && *value ? value : NULL;
}

/* 0 if it is no terminal, or one that does not say. */
static int columns_of(FILE *to)
{
	struct winsize window = { 0 };

	if (ioctl(fileno(to), TIOCGWINSZ, &window) || !window.ws_col)
		return 0;
	return MIN(MAX(window.ws_col, MIN_WIDTH), MAX_WIDTH);
}

static bool is_pipe(FILE *to)
{
	struct stat file;

	return !fstat(fileno(to), &file) && S_ISFIFO(file.st_mode);
}

struct page page_for(FILE *to)
{
	const char *locale = setting("LC_ALL") ?: setting("LC_CTYPE") ?: setting("LANG") ?: "";
	struct page page = { .to = to, .width = DEFAULT_WIDTH };

	page.unicode = strcasestr(locale, "utf-8") || strcasestr(locale, "utf8");
	if (!isatty(fileno(to))) {
		/* What goes through less or head ends up on the terminal that has stderr. */
		int columns = is_pipe(to) ? columns_of(stderr) : 0;

		page.is_fitted = columns && columns < DEFAULT_WIDTH;
		if (page.is_fitted)
			page.width = columns;
		return page;
	}
	page.is_terminal = page.is_fitted = true;
	page.colour = !setting("NO_COLOR") && strcmp(setting("TERM") ?: "", "dumb") != 0;
	page.width = columns_of(to) ?: DEFAULT_WIDTH;
	return page;
}

struct page page_for_rows(FILE *to)
{
	struct page page = page_for(to);

	if (!page.is_terminal)
		page.width = INT_MAX;
	return page;
}

static void print_styled(const struct page *page, enum style style, const char *text, size_t length)
{
	const char *code = page->colour ? style_codes[style] : NULL;

	fprintf(page->to, "%s%.*s%s", code ?: "", (int)length, text, code ? "\033[0m" : "");
}

PRINTF_LIKE(1, 0) static char *format_printable(const char *format, va_list arguments)
{
	char *printable;
	char *text;

	if (vasprintf(&text, format, arguments) < 0)
		return NULL;
	printable = text_printable(text);
	free(text);
	return printable;
}

void page_print(const struct page *page, enum style style, const char *format, ...)
{
	va_list arguments;
	const char *shown;
	char *text;

	va_start(arguments, format);
	text = format_printable(format, arguments);
	va_end(arguments);
	shown = text ?: "(out of memory)";
	print_styled(page, style, shown, strlen(shown));
	free(text);
}

void page_print_name(const struct page *page, enum style style, const char *name, int width)
{
	struct phrase shown = phrase_name(name, width);

	page_print(page, style, "%s%*s", shown.text, width - text_width(shown.text), "");
}

void page_end_line(const struct page *page)
{
	fputc('\n', page->to);
}

/* A word longer than the line, such as a path, stays whole. */
static const char *line_end(const char *text, int width)
{
	const char *limit = text_skip(text, width);
	const char *space = *limit ? memrchr(text, ' ', limit - text + 1) : limit;

	return space ?: strchrnul(limit, ' ');
}

void page_paragraph(const struct page *page, enum style style, const char *lead, const char *format,
		    ...)
{
	int indent = text_width(lead);
	va_list arguments;
	const char *line;
	char *text;

	va_start(arguments, format);
	text = format_printable(format, arguments);
	va_end(arguments);
	line = text ?: "(out of memory)";
	print_styled(page, style, lead, strlen(lead));
	for (;;) {
		const char *end = line_end(line, page->width - indent);

		print_styled(page, style, line, end - line);
		page_end_line(page);
		line = end + strspn(end, " ");
		if (!*line)
			break;
		fprintf(page->to, "%*s", indent, "");
	}
	free(text);
}
