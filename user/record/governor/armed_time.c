// SPDX-License-Identifier: MIT
#include "record/governor/armed_time.h"

#include <float.h>
#include <math.h>
#include <sys/param.h>

#define STANDARD_ERRORS 2

void armed_time_add_sample(struct armed_time *time, double rate, double share, double weight)
{
	time->samples++;
	time->weight += weight;
	time->rates += weight * rate;
	time->shares += weight * rate * share;
	time->spread[0] += weight * weight;
	time->spread[1] += weight * weight * rate;
	time->spread[2] += weight * weight * rate * rate;
}

static double variance_of_mean(const struct armed_time *time, double mean)
{
	double count = (double)time->samples;
	double squares =
		time->spread[2] - 2 * mean * time->spread[1] + mean * mean * time->spread[0];
	/* Every sample may have missed the spells that got it paused, so allow for one that did
	 * not. */
	double unsampled = (time->rate_at_pause - mean) / (count + 1);

	return fmax(squares, 0) / (time->weight * time->weight) * count / (count - 1) +
	       unsampled * unsampled;
}

/*
 * The armed time as a whole gives too low a rate for a function that is busy in spells, as a pause
 * begins in one. The moments of resumption are random, so they correct that as far as they are
 * sure.
 */
struct missed_calls armed_time_estimate(const struct armed_time *time, uint64_t entered,
					int64_t armed_ns, int64_t paused_ns)
{
	double rate = (double)entered / (double)MAX(armed_ns, 1), margin = NAN;

	if (time->samples > 1) {
		double sampled = time->rates / time->weight,
		       variance = variance_of_mean(time, sampled);
		double doubt = variance / (variance + pow(fmax(sampled, rate), 2) + DBL_MIN);

		rate += (1 - doubt) * fmax(sampled - rate, 0);
		margin = fmax(STANDARD_ERRORS * sqrt(variance), fabs(sampled - rate));
	}
	if (!paused_ns)
		return (struct missed_calls){ 0 };
	return (struct missed_calls){
		.calls = rate * (double)paused_ns,
		.margin = margin * (double)paused_ns,
		.probe_share = fmin(
			time->rates > 0 ? time->shares / time->rates : time->share_at_pause, 1),
	};
}

bool armed_time_paused_between(const struct armed_time *time, int64_t from_ns, int64_t to_ns)
{
	int64_t since_ns = __atomic_load_n(&time->paused_since_ns, __ATOMIC_RELAXED);

	return (since_ns && since_ns <= to_ns) || time->earlier_to_ns > from_ns ||
	       (time->last_to_ns > from_ns && time->last_from_ns <= to_ns);
}
