/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "base/error.h"
#include "base/units.h"

/* Text for people. Whatever is printed through a page has its control codes escaped. */
struct page {
	FILE *to;
	int width;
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

/* A terminal gives its width, and gets colour unless NO_COLOR is set. */
struct page page_for(FILE *to);

PRINTF_LIKE(3, 4)
void page_print(const struct page *page, enum style style, const char *format, ...);
void page_end_line(const struct page *page);

/* Whole lines, wrapped at spaces, with later lines indented as far as `lead` reaches. */
PRINTF_LIKE(4, 5)
void page_paragraph(const struct page *page, enum style style, const char *lead, const char *format,
		    ...);

/* A bounded piece of text, built in steps or returned by value. */
struct phrase {
	char text[2048];
};

PRINTF_LIKE(2, 3) void phrase_add(struct phrase *phrase, const char *format, ...);

/* Escaped, with the middle left out if it has more than `most` characters. */
struct phrase phrase_name(const char *name, int most);

/* In characters. */
int text_width(const char *text);

/* Both give "-" for NAN. */
struct quantity format_figure(double ns);
struct quantity format_share(double part, double whole);

/* `1 call`, `1,200 calls`. */
struct phrase phrase_count(uint64_t count, const char *noun);
