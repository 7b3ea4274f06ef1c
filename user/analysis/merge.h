/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/reader.h"

/* Adding captures up. `merged` borrows their strings. Those that return int give 0 or -ENOMEM. */

/* Its window is the sum of theirs, and a fact on which they differ is left unknown. */
int merge_headers(struct capture *merged, const struct capture *captures, size_t count);

/* The function's names and facts, with no calls. */
struct captured_function merge_empty_like(const struct capture *merged,
					  const struct captured_function *function);

/* Adds a function of `capture` to the one of `merged` at its merged_index. */
int merge_function(struct capture *merged, const struct capture *capture,
		   const struct captured_function *function);
