/* SPDX-License-Identifier: MIT */
#pragma once

#include "analysis/capture_set.h"
#include "analysis/turns.h"

/* The turns of a set of captures, summed up for each function that opens them. */

#define WORST_TURNS 10

struct ranked_turn {
	const struct turns *turns;
	const struct turn *turn;
};

struct loop_phase {
	const struct captured_function *function; /* of the set's `merged` */
	uint64_t calls;
	uint64_t calls_untimed;
	struct distribution wall; /* for each turn that has a timed call of it */
};

struct loop {
	const struct captured_function *opener;
	uint64_t turns;
	uint64_t turns_open; /* steps still running at the end */
	int64_t longest_open_ns;
	uint64_t turns_filtered;
	uint64_t missed;
	uint64_t missed_within_cost; /* by no more than the turn's probe cost */
	struct distribution duration;
	struct distribution period;
	/*
	 * Phases are summed over the turns that are whole and have a duration, as are these three.
	 */
	uint64_t whole_turns;
	wide_sum whole_ns;
	wide_sum probe_cost_ns;
	struct loop_phase *phases;    /* by falling total; those never called come last */
	size_t phase_count;	      /* of those called */
	uint64_t untimed_with_phases; /* turns whose calls `phases` leaves out */
	struct ranked_turn worst[WORST_TURNS];
	size_t worst_count;
};

struct loops {
	const struct capture_set *set;
	int64_t deadline_ns;	    /* 0 for none */
	VEC(struct turns) captures; /* in the set's order */
	VEC(struct loop) all;
};

/* Both fail if no turn is retained. The caller frees `loops`, after failure too. */
int loops_find_turns(struct loops *loops, const struct capture_set *set, struct error *err);
int loops_build(struct loops *loops, const struct capture_set *set, int64_t deadline_ns,
		struct error *err);
void loops_free(struct loops *loops);

static inline bool turn_missed(const struct loops *loops, const struct turn *turn)
{
	return loops->deadline_ns && turn->duration_ns > loops->deadline_ns;
}
