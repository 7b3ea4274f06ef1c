/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "base/vec.h"
#include "tests/unit/scratch.h"

/* What every target shares. Each defines this, which libFuzzer or replay.c calls. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

_Noreturn void fuzz_fail(const char *file, int line, const char *condition);

#define require(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))

/* A failure must have a message, and its caret must lie in its quote. */
void require_explained(const struct error *err);

/* Exactly as large as the bytes, so that a sanitizer sees a read past them. The caller frees it. */
void *exact_copy(const void *bytes, size_t size);

typedef VEC(char *) line_list;

/* Each line ends at its first NUL, as a word of a command would. */
line_list lines_of(const uint8_t *data, size_t size);
void lines_free(line_list *lines);
