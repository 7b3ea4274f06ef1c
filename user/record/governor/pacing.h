/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vec.h"
#include "record/governor/last_second.h"

/*
 * Decides when to pause and resume functions so that a budget holds. It touches neither the kernel
 * nor a clock. Costs are in nanoseconds of the target's time.
 */

enum pace_state {
	PACE_ARMED,
	PACE_DRAINING,	/* new calls are not taken, and open ones may still end */
	PACE_CUT,	/* the probes are out, or on their way out */
	PACE_RESTORING, /* they are being put back */
};

enum pace_order {
	ORDER_NONE,
	ORDER_PAUSE,
	ORDER_CUT,
	ORDER_RESUME,
};

/* Functions that are paused together. All zeroes is an armed one. */
struct pace {
	/* The caller keeps these up to date. */
	double unbooked_ns;  /* spent since the last step */
	double removal_ns;   /* what taking the probes out will cost */
	bool removes_slowly; /* they are perf events */
	bool has_open_calls;

	enum pace_order order; /* from the last step */
	enum pace_state state;
	int64_t state_since_ns;
	double state_spent_ns;

	/* Spending, in cores, averaged over about a millisecond, 50 ms and a second. */
	double instant_rate;
	double short_rate;
	double long_rate;

	bool is_sampled; /* it was paused lately, so it is armed only in bursts */
	bool is_given_up;
	double overruns; /* recent bursts that alone broke the budget */
	double rate_at_pause;
	double allowance_ns; /* for a burst, and again for draining */
	double credit_ns;
	double overhead_ns; /* of a burst: spent while no call was taken */
	double unseen_ns;   /* that, for the present pause */
	int64_t resume_ns;
	double mean_pause_ns;
	double pause_weight_ns; /* the means of the waits drawn for this pause */
};

struct pacing {
	double share; /* the budget, as a fraction */
	double cores;
	double latency_ns;	/* from an order to cut until the probes stop costing */
	double cold_latency_ns; /* and what that takes more unless the kernel's lock is warm */
	unsigned short random[3];
	VEC(struct pace) paces;

	struct last_second spent;
	int64_t stepped_ns;
	double instant_rate; /* of all together */
	double trip_ns;
	double worst_share;  /* of any second so far */
	double sampled_rate; /* what each sampled function may spend, in cores */
	size_t sampled_count;
	VEC(struct pace *) ranking; /* the caller reserves room for every pace */

	/* When the next step is due: after so much more spending, or at this time. */
	double step_after_ns;
	int64_t step_at_ns;
	bool expects_cut; /* so soon that the lock should be warmed now */
};

/* Books the spending and sets each `order`. `is_removing` says that an earlier cut is not done. */
void pacing_step(struct pacing *pacing, int64_t now_ns, bool is_removing);

/* Reports that an order, or a part of ORDER_RESUME, has been carried out. */
void pacing_enter(struct pacing *pacing, struct pace *pace, enum pace_state state, int64_t now_ns);

/* How long a burst will last at least, unless the function has grown hotter. */
int64_t pacing_burst_ns(const struct pace *pace);

/* A perf event loses its program long before its breakpoint. This is what that may be costing. */
double pacing_unmetered_rate(const struct pace *pace);
