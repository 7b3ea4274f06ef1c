/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* Each returns a new string for the caller to free, or NULL when memory runs out. */

PRINTF_LIKE(1, 2) char *text_format(const char *format, ...);

/* Safe for a terminal: control codes and bytes that are not UTF-8 become \xNN. */
char *text_printable(const char *text);

/* Valid UTF-8, as JSON needs: only the bytes that are not become \xNN. */
char *text_valid_utf8(const char *text);

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

/* The part of `path` after its last slash. */
const char *text_base_name(const char *path);
