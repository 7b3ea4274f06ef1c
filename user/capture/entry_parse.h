/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/fields.h"
#include "capture/reader.h"

/* Both leave faults in their `fields`. */

/* Reads the entry of `timing` under the function's label. Returns 0 or -ENOMEM. */
int entry_parse(const struct fields *timing, const struct capture *capture,
		struct captured_function *function);

void listed_file_parse(const struct fields *root, const char *key, struct listed_file *file);
