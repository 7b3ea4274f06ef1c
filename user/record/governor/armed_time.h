/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* When one function was paused, and how many calls that hid. All zeroes is one that never was. */
struct armed_time {
	int64_t paused_since_ns; /* 0 while it is armed */
	int64_t last_from_ns;	 /* the latest pause that has ended */
	int64_t last_to_ns;
	int64_t earlier_to_ns; /* the end of the one before that */
	int64_t paused_ns;     /* in those that have ended */
	uint64_t pause_count;
	double switching_ns; /* the cost of moving its probes */

	/* As it was last paused: calls a nanosecond, and the share of a core that probes took. */
	double rate_at_pause;
	double share_at_pause;

	/* Each resumption samples those two. These are sums over the samples, by their weights. */
	uint64_t entered_at_resume;
	uint64_t samples;
	double weight;
	double rates;
	double shares;
	double spread[3]; /* of the squared weights, times the rate to the power of the index */
};

/* Of the calls made in the pauses. */
struct missed_calls {
	double calls;
	double margin; /* NAN if unknown */
	double probe_share;
};

void armed_time_add_sample(struct armed_time *time, double rate, double share, double weight);

/* `entered` are the calls that it had in `armed_ns`. */
struct missed_calls armed_time_estimate(const struct armed_time *time, uint64_t entered,
					int64_t armed_ns, int64_t paused_ns);

/* Exact for the last two pauses. Only `paused_since_ns` may be changed by another thread. */
bool armed_time_paused_between(const struct armed_time *time, int64_t from_ns, int64_t to_ns);
