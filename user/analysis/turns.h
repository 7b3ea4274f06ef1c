/* SPDX-License-Identifier: MIT */
#pragma once

#include "analysis/timeline.h"

/* A capture's iterations, each made from the row of the call that opened it. */

#define TIME_UNKNOWN (-1)

/* The calls of one function that began in one turn. */
struct phase {
	int64_t wall_ns; /* with the calls inside; recursion counts once */
	int64_t counted_from_ns;
	uint32_t function; /* its index in the capture */
	uint32_t next;	   /* 0 ends the list */
	uint32_t calls;
	uint32_t calls_untimed;
};

struct turn {
	int64_t number;
	int64_t start_ns;
	int64_t duration_ns; /* these two may be TIME_UNKNOWN */
	int64_t period_ns;
	int64_t probe_cost_ns; /* estimated, of its retained rows */
	int32_t pid;
	int32_t tid;
	uint32_t opener; /* a function's index in the capture */
	uint32_t depth;
	uint32_t first_phase;
};

/* All zeroes is an empty one. It borrows the capture. */
struct turns {
	const struct capture *capture;
	VEC(struct turn) all;	  /* by number */
	VEC(struct phase) phases; /* the first is unused */
	VEC(uint32_t) paused; /* functions that a budget paused, by their index in the capture */
	struct whole_window window;
	uint64_t rows_outside;	    /* of any iteration */
	uint64_t rows_without_turn; /* whose iteration's opening call has no row */
};

/* The caller frees `turns`, after failure too. */
int turns_find(struct turns *turns, const struct capture *capture, struct error *err);
int turns_add_phases(struct turns *turns, struct error *err);
void turns_free(struct turns *turns);

/* NULL if it is not retained. */
struct turn *turn_numbered(const struct turns *turns, int64_t number);
/* Whether the ring overwrote the turn's opening call, and it was kept for being slow. */
bool turn_among_slowest(const struct turns *turns, int64_t number, struct turn *turn);

/* Whether a budget had the function paused for any of the turn. */
bool turn_misses_calls_of(const struct turn *turn, const struct captured_function *function);
/* One such function, or NULL. */
const struct captured_function *turn_paused_function(const struct turns *turns,
						     const struct turn *turn);

static inline bool opens_turns(const struct captured_function *function)
{
	return function->kind == KIND_STEP || function->kind == KIND_CYCLE;
}

static inline const struct captured_function *turn_opener(const struct turns *turns,
							  const struct turn *turn)
{
	return &turns->capture->functions.items[turn->opener];
}

/* The Python observer has only steps, and does not mark them. */
static inline const char *opener_kind_name(const struct captured_function *opener)
{
	return opener->kind == KIND_CYCLE ? "cycle" : "step";
}

/* Whether no ring can have overwritten a call of this turn. */
static inline bool turn_is_whole(const struct turns *turns, const struct turn *turn)
{
	return turn->start_ns >= turns->window.from_ns;
}

/* Takes a turn's `first_phase` or a phase's `next`; NULL at the end. */
static inline const struct phase *phase_at(const struct turns *turns, uint32_t index)
{
	return index ? &turns->phases.items[index] : NULL;
}
