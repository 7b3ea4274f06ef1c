/* SPDX-License-Identifier: MIT */
#pragma once

#include "record/session/session.h"
#include "record/session/values.h"

/*
 * Pairs the marks of --begin and --end into rows. It is done here, where the merged buffers put a
 * begin on one thread before its end on another, and where each eviction can be counted.
 */

/* Adds each span to the recording. Call it before any function is added. */
int spans_create(struct session *session, struct error *err);
void spans_free(struct spans *spans);

/* Notes the marks that a new function makes. */
int spans_take_in_function(struct session *session, size_t function, struct error *err);

void spans_add_mark(struct session *session, const struct call_record *mark, int64_t iteration,
		    const struct values *values);

/* The process has exited, so its spans stay open. Drain its marks first. */
void spans_end_process(struct session *session, pid_t pid, int64_t end_ns);

/* Lists the spans still open, and accounts for the rest. Returns 0 or -ENOMEM. */
int spans_close_books(struct session *session);

struct span_origin {
	const char *name;
	size_t function; /* the first that begins it, or SIZE_MAX */
	uint64_t begun;
};

struct span_origin spans_origin(const struct session *session, size_t index);
