/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "arch/arch.h"
#include "base/vec.h"
#include "plan/code.h"

/* Where a register points, as bytes below the return address. These two stand for no number. */
#define DEPTH_UNKNOWN INT32_MIN
#define DEPTH_SWITCHED (INT32_MIN + 1) /* the stack pointer was loaded: perhaps another stack */

static inline bool depth_is_known(int32_t depth)
{
	return depth != DEPTH_UNKNOWN && depth != DEPTH_SWITCHED;
}

/* What a jump, or running off the end, does to the call. */
enum departure {
	DEPARTURE_NONE,	   /* it stays in the body, as a resolved jump table does */
	DEPARTURE_TAIL,	   /* to another function: see `destination` */
	DEPARTURE_FALL,	   /* likewise, by going on to the instruction after this one */
	DEPARTURE_UNKNOWN, /* an indirect jump that may go anywhere, or with a live frame, inside */
};

/*
 * A retpoline or a return thunk, and a branch to one, have the `flow` and `indirect` that they
 * stand for.
 */
struct body_instruction {
	struct instruction decoded;
	/* Of a call, a DEPARTURE_TAIL or a DEPARTURE_FALL. */
	struct destination destination;
	/* Before it runs. [rsp + depth] and [rbp + frame_depth] are the return address. */
	int32_t depth;
	int32_t frame_depth;
	enum departure departure;
	bool is_target;	     /* a jump, table, label or landing pad of this body leads here */
	bool is_label;	     /* one of those but a direct jump does */
	bool loops_to_entry; /* when it jumps */
	bool falls_to_entry; /* when it does not */
	bool has_live_frame; /* set for DEPARTURE_UNKNOWN */
};

/* All that a call may run before it returns or passes to another function. */
struct body {
	uint64_t entry;
	VEC(struct body_instruction) instructions; /* by address; the entry may not be first */
	/* The function itself, then cold parts and others' code that it jumps into. */
	VEC(struct address_range) parts;
	bool has_landing_pads;
	/* NULL, or why some of its code may be missing from `instructions`. */
	const char *incomplete;
};

/*
 * Decodes from `entry`, which is taken on trust. Returns 0, -ENOMEM, or -ENOEXEC if nothing bounds
 * a function there. Free the body either way.
 */
int body_decode(const struct code *code, uint64_t entry, struct body *body);
void body_free(struct body *body);

/* The instruction that starts exactly there, or NULL. */
const struct body_instruction *body_at(const struct body *body, uint64_t address);

bool body_contains(const struct body *body, uint64_t address);
