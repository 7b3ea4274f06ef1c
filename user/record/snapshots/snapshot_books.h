/* SPDX-License-Identifier: MIT */
#pragma once

#include "record/rows/open_calls.h"

/*
 * The books at a moment just past, while the probes stay armed. The reader lags behind the target,
 * so a call that was open then is either still open, or waits in a buffer as a finished one.
 */
struct snapshot_books {
	int64_t moment_ns;
	int64_t counted_ns; /* when the kernel's counters were read */
	struct call_counts *counts;
	struct controls controls;
	call_start_list unconsumed; /* calls begun by `counted_ns` that are no rows yet */
};

/* Returns 0 or a negative errno. Free the books either way. */
int snapshot_books_read(struct session *session, int64_t moment_ns, struct snapshot_books *books);
void snapshot_books_free(struct snapshot_books *books);

/* In the forked writer: makes its copy of the session look as if it had stopped at that moment. */
int snapshot_books_apply(struct session *session, struct snapshot_books *books);
