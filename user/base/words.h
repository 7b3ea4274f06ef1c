/* SPDX-License-Identifier: MIT */
#pragma once

#include <stddef.h>

#include "base/error.h"

/*
 * Splits `text` into the words of a command as a shell would, by blanks, quotes and backslashes,
 * and expands nothing. An unquoted character that only a shell could honour (| & ; < > ( ) $ `)
 * is refused with -EINVAL and the advice to give --shell, as is a text without a word.
 *
 * The list ends in NULL, and is one block: free() releases the words too.
 */
int words_split(const char *text, char ***words, struct error *err);

/* The words that run `text` with /bin/sh, in a block of the same kind. */
int words_for_shell(const char *text, char ***words, struct error *err);

/* The text that splits into `words`, for the caller to free; NULL when memory runs out. */
char *words_join(char *const *words);

/* Of any list that ends in NULL. */
size_t words_count(char *const *words);
