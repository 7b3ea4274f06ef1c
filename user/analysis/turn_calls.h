/* SPDX-License-Identifier: MIT */
#pragma once

#include "analysis/turns.h"

struct turn_call {
	const struct captured_function *function;
	struct stored_row row; /* owns its columns, which are NULL unless there are samples */
	bool is_open;
	uint32_t level; /* listed calls around this one */
};

/* The selected calls of one turn and of the turns inside it, by their starts. */
struct turn_calls {
	const struct turns *turns;
	struct turn turn;
	VEC(struct turn_call) all;
	size_t among_slowest; /* those of `all` that outlived their ring */
};

/* The caller frees `calls`, after failure too. */
int turn_calls_find(struct turn_calls *calls, const struct turns *turns, const struct turn *turn,
		    struct error *err);
void turn_calls_free(struct turn_calls *calls);

static inline bool turn_call_is_timed(const struct turn_call *call)
{
	return !call->is_open && row_knows_wall(&call->row.base);
}
