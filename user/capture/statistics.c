// SPDX-License-Identifier: MIT
#include "capture/statistics.h"

int statistics_add(struct call_statistics *statistics, const struct row *row)
{
	uint64_t wall_ns;

	statistics->calls++;
	statistics->raised += row->raised != 0;
	for (int bit = 0; row->flags && bit < ROW_FLAG_COUNT; bit++)
		statistics->flagged[bit] += row->flags >> bit & 1;
	if (!row_knows_wall(row))
		return 0;
	wall_ns = row->end_ns - row->start_ns;
	if (distribution_add(&statistics->wall, wall_ns))
		return -ENOMEM;
	if (!row_knows_cpu(row))
		return 0;
	statistics->split_wall += wall_ns;
	statistics->runqueue += row->runqueue_ns > 0 ? row->runqueue_ns : 0;
	statistics->blocked += row->blocked_ns > 0 ? row->blocked_ns : 0;
	return distribution_add(&statistics->cpu, row->end_cpu_ns - row->start_cpu_ns);
}

int statistics_merge(struct call_statistics *into, const struct call_statistics *from)
{
	into->calls += from->calls;
	into->raised += from->raised;
	for (int bit = 0; bit < ROW_FLAG_COUNT; bit++)
		into->flagged[bit] += from->flagged[bit];
	into->split_wall += from->split_wall;
	into->runqueue += from->runqueue;
	into->blocked += from->blocked;
	if (distribution_merge(&into->wall, &from->wall))
		return -ENOMEM;
	return distribution_merge(&into->cpu, &from->cpu);
}

void statistics_free(struct call_statistics *statistics)
{
	distribution_free(&statistics->wall);
	distribution_free(&statistics->cpu);
}
