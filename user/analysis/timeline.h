/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/row_stream.h"

/*
 * The retained rows and open calls of all a capture's functions, the latest end first. Going
 * backwards puts each call before the calls inside it, so its path is known when it is read.
 */
struct timeline {
	const struct capture *capture;
	VEC(struct timeline_lane) lanes;
	VEC(struct timeline_lane *) heap;
	bool has_begun;
};

struct timed_call {
	const struct captured_function *function;
	/* An open call ends with the capture. `columns` is NULL unless there are samples. */
	struct stored_row row;
	bool is_open;
};

/* The caller closes `timeline`, after failure too. */
int timeline_open(struct timeline *timeline, const struct capture *capture, struct error *err);
/* The same for the retained rows of one function alone. */
int timeline_open_ring(struct timeline *timeline, const struct capture *capture,
		       const struct captured_function *function, struct error *err);
void timeline_close(struct timeline *timeline);

/* Returns 1 with a call that is valid until the next, 0 at the end, or a negative errno. */
int timeline_next(struct timeline *timeline, const struct timed_call **call, struct error *err);

/* The end of a capture in which no ring of a function, step or cycle has overwritten a row. */
struct whole_window {
	int64_t from_ns;
	const struct captured_function *limit; /* the ring that reaches back least; NULL if none */
};

int whole_window_find(const struct capture *capture, struct whole_window *window,
		      struct error *err);
