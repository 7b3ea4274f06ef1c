/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "output/phrase.h"

/* Text for people. Whatever is printed through a page has its control codes escaped. */
struct page {
	FILE *to;
	int width;
	bool is_terminal;
	bool is_fitted; /* to a terminal, though it may get there through a pipe */
	bool colour;
	bool unicode;
};

enum style {
	STYLE_PLAIN,
	STYLE_BOLD,
	STYLE_DIM,
	STYLE_WARNING,
	STYLE_BAR,
};

/*
 * A terminal gives its width, and gets colour unless NO_COLOR is set. A pipe is narrowed to fit the
 * terminal that has stderr.
 */
struct page page_for(FILE *to);

/* The same, but nothing is wrapped in a pipe, where grep wants each row on one line. */
struct page page_for_rows(FILE *to);

PRINTF_LIKE(3, 4)
void page_print(const struct page *page, enum style style, const char *format, ...);
/* Padded to `width`, or cut to it as by phrase_name(). */
void page_print_name(const struct page *page, enum style style, const char *name, int width);
void page_end_line(const struct page *page);

/* Whole lines, wrapped at spaces, with later lines indented as far as `lead` reaches. */
PRINTF_LIKE(4, 5)
void page_paragraph(const struct page *page, enum style style, const char *lead, const char *format,
		    ...);

#define page_warning(page, ...) page_paragraph(page, STYLE_WARNING, "warning: ", __VA_ARGS__)
#define page_note(page, ...) page_paragraph(page, STYLE_PLAIN, "note: ", __VA_ARGS__)
