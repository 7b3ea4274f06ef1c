/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/row_stream.h"

/*
 * Every row that one function has: the slowest of those that left its ring, and then the ring's.
 * All zeroes is closed.
 */
struct kept_rows {
	struct row_stream ring;
	size_t slowest_read;
	/* Once those are read, the shortest of them, which no call without a row outlasts;
	 * INT64_MAX if none. */
	int64_t least_slowest_ns;
};

/* The caller closes `rows`, after failure too. */
int kept_rows_open(struct kept_rows *rows, const struct capture *capture,
		   const struct captured_function *function, struct error *err);
void kept_rows_close(struct kept_rows *rows);
/* Returns 1 with a row that is valid until the next, 0 at the end, or a negative errno. */
int kept_rows_next(struct kept_rows *rows, struct stored_row *row, struct error *err);
