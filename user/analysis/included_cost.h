/* SPDX-License-Identifier: MIT */
#pragma once

#include "base/vec.h"
#include "capture/row_stream.h"

/*
 * The calibrated probe cost within a wall time: part of the calls' own, and all of their callees'.
 */
struct included_cost {
	double known_ns;
	double most_ns;	       /* with that of calls that may have been inside, but have no row */
	bool is_rank_in_doubt; /* cost may be why it is ahead of something ranked below it */
};

/* Deeper calls count as being at the last of these. */
#define COST_DEPTHS 32
#define NO_ACCOUNT SIZE_MAX

/* Some calls whose times are added up: a function's, a group's, or a single one. */
struct cost_account {
	double inside_ns;
	double complete_wall_ns; /* the part of their time in which no ring dropped a row */
	uint32_t depths;	 /* a bit for each that they were seen at */
};

/* Adds up the cost of the probed calls inside each account's calls. All zeroes is an empty one. */
struct cost_ledger {
	VEC(struct cost_account) accounts;
	/* The cost of calls with no known place, by the greatest depth that they may have had. */
	double before_window_ns[COST_DEPTHS];
	double any_time_ns[COST_DEPTHS];
};

/* Sets `account` for a retained row, or leaves it as NO_ACCOUNT. Returns 0 or -ENOMEM. */
typedef int account_chooser(void *context, const struct captured_function *function,
			    const struct stored_row *row, size_t *account);

/* Accounts are numbered from 0 as they are opened, which a chooser may do. Returns 0 or -ENOMEM. */
int cost_ledger_open(struct cost_ledger *ledger, uint32_t depths);
int cost_ledger_add(struct cost_ledger *ledger, const struct capture *capture,
		    account_chooser *choose, void *context, struct error *err);
void cost_ledger_free(struct cost_ledger *ledger);

/* `own_ns` is own_cost_ns() summed over the calls whose wall times make up `total_ns`. */
struct included_cost cost_ledger_settle(const struct cost_ledger *ledger, size_t account,
					double own_ns, double total_ns);

/* Call it for each item of a ranking from the last up, with `best_below` first -INFINITY. */
void cost_judge_rank(struct included_cost *cost, double total_ns, double *best_below);

/* What falls inside each of a function's own durations. */
static inline double own_cost_ns(const struct captured_function *function)
{
	return (double)(function->facts.cost.in_row_ns ?: function->facts.cost.per_call_ns);
}

/* A span is on no stack, so no call is known to be inside it. */
uint32_t cost_depth_bit(const struct captured_function *function, const struct row *row);

bool capture_is_calibrated(const struct capture *capture);
