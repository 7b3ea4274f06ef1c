// SPDX-License-Identifier: MIT
#include "base/text.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *text_format(const char *format, ...)
{
	va_list arguments;
	char *text;
	int length;

	va_start(arguments, format);
	length = vasprintf(&text, format, arguments);
	va_end(arguments);
	return length < 0 ? NULL : text;
}

/* Returns the length of the character at `bytes`, or 0 if it is not well-formed UTF-8. */
static size_t decode_utf8(const unsigned char *bytes, uint32_t *point)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;

	*point = bytes[0];
	if (bytes[0] < 0x80)
		return 1;
	if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
		return 0;
	*point &= 0x7fU >> length;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		*point = *point << 6 | (bytes[i] & 0x3f);
	}
	if (*point < smallest[length] || *point > 0x10ffff || (*point & ~0x7ffU) == 0xd800)
		return 0;
	return length;
}

static bool is_control(uint32_t point)
{
	bool reorders_text =
		(point >= 0x202a && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069);

	return point < 0x20 || (point >= 0x7f && point < 0xa0) || reorders_text;
}

size_t text_control_at(const char *text, uint32_t *point)
{
	size_t length = decode_utf8((const unsigned char *)text, point);

	return is_control(*point) ? length : 0;
}

static char *escape(const char *text, bool escape_controls)
{
	const unsigned char *from = (const unsigned char *)text;
	char *escaped = malloc(strlen(text) * 4 + 1);
	char *to = escaped;

	if (!escaped)
		return NULL;
	while (*from) {
		uint32_t point;
		size_t length = decode_utf8(from, &point);

		if (!length || (escape_controls && is_control(point))) {
			to += snprintf(to, 5, "\\x%02x", *from++);
			continue;
		}
		to = mempcpy(to, from, length);
		from += length;
	}
	*to = '\0';
	return escaped;
}

char *text_printable(const char *text)
{
	return escape(text, true);
}

char *text_valid_utf8(const char *text)
{
	return escape(text, false);
}

static bool starts_character(char byte)
{
	return (byte & 0xc0) != 0x80;
}

int text_width(const char *text)
{
	int width = 0;

	for (; *text; text++)
		width += starts_character(*text);
	return width;
}

const char *text_skip(const char *text, int count)
{
	for (; *text && (count || !starts_character(*text)); text++)
		count -= starts_character(*text);
	return text;
}

bool text_starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text);
	size_t suffix_length = strlen(suffix);

	return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

const char *text_base_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

bool text_same(const char *a, const char *b)
{
	return strcmp(a ?: "", b ?: "") == 0;
}
