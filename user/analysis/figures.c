// SPDX-License-Identifier: MIT
#include "analysis/figures.h"

#include <math.h>

double figure_of(const struct distribution *distribution, enum figure figure)
{
	static const unsigned int per_mille[FIGURE_COUNT] = {
		[FIGURE_MIN] = 0,   [FIGURE_P50] = 500,	 [FIGURE_P90] = 900,
		[FIGURE_P99] = 990, [FIGURE_P999] = 999, [FIGURE_MAX] = 1000,
	};

	if (!distribution->count)
		return NAN;
	if (figure == FIGURE_TOTAL)
		return (double)distribution->total;
	if (figure == FIGURE_MEAN)
		return distribution_mean(distribution);
	if (figure == FIGURE_STDEV)
		return distribution_stdev(distribution);
	return (double)distribution_quantile(distribution, per_mille[figure]);
}

struct time_split time_split_of(const struct call_statistics *statistics)
{
	struct time_split split = {
		.cpu = (double)statistics->cpu.total,
		.runqueue = (double)statistics->runqueue,
		.blocked = (double)statistics->blocked,
	};
	double parts = split.cpu + split.runqueue + split.blocked;

	/* The parts come from other clocks than the wall time, and can pass it slightly. */
	split.whole = fmax((double)statistics->split_wall, parts);
	split.other = split.whole - parts;
	return split;
}

struct time_split time_split_of_call(const struct capture *capture, const struct row *row)
{
	struct time_split split = { (double)row_wall_ns(row), NAN, NAN, NAN, NAN };

	if (!row_knows_cpu(row))
		return split;
	split.cpu = (double)row_cpu_ns(row);
	if (!capture_splits_waits(capture))
		return split;
	split.runqueue = fmax((double)row->runqueue_ns, 0);
	split.blocked = fmax((double)row->blocked_ns, 0);
	split.other = fmax(split.whole - split.cpu - split.runqueue - split.blocked, 0);
	return split;
}
