/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* Each returns a new string for the caller to free, or NULL when memory runs out. */

PRINTF_LIKE(1, 2) char *text_format(const char *format, ...);

/* Safe for a terminal: control codes and bytes that are not UTF-8 become \xNN. */
char *text_printable(const char *text);

/* Valid UTF-8, as JSON needs: only the bytes that are not become \xNN. */
char *text_valid_utf8(const char *text);

/* If `text` starts with a character that text_printable() escapes, its length and code; else 0. */
size_t text_control_at(const char *text, uint32_t *point);

/* In characters. */
int text_width(const char *text);

/* Past `count` characters, or at the end. */
const char *text_skip(const char *text, int count);

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

/* The part of `path` after its last slash. */
const char *text_base_name(const char *path);

/* NULL is the same as an empty text. */
bool text_same(const char *a, const char *b);

/* The value of a macro, as a string literal. */
#define TEXT_OF(macro) TEXT_OF_TOKEN(macro)
#define TEXT_OF_TOKEN(token) #token
