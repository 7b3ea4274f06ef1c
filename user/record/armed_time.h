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

	/* Each resumption samples the rate of calls; these are weighted sums of the samples. */
	uint64_t entered_at_resume;
	double weight;
	double rates;
	double shares;
};

/* `share` is what all probes took of a core in that time. */
static inline void armed_time_add_sample(struct armed_time *time, uint64_t entered,
					 double length_ns, double share, double weight)
{
	double rate = (double)(entered - time->entered_at_resume) / length_ns;

	time->weight += weight;
	time->rates += weight * rate;
	time->shares += weight * rate * share;
}

static inline bool armed_time_paused_between(const struct armed_time *time, int64_t from_ns,
					     int64_t to_ns)
{
	int64_t since_ns = __atomic_load_n(&time->paused_since_ns, __ATOMIC_RELAXED);

	return (since_ns && since_ns <= to_ns) || time->earlier_to_ns > from_ns ||
	       (time->last_to_ns > from_ns && time->last_from_ns <= to_ns);
}
