/* SPDX-License-Identifier: MIT */
#pragma once

#include <stddef.h>

/* A private folder, which is removed at exit. If it cannot be used, the program ends. */
const char *scratch_folder(void);
void scratch_clear(void);

/* Returns the file's path, which lasts until the next call. */
const char *scratch_write(const char *name, const void *bytes, size_t size);
