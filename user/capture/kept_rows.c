// SPDX-License-Identifier: MIT
#include "capture/kept_rows.h"

#include "capture/recording_state.h"

static bool is_among_slowest(const struct recorded_function *function, const struct row *row)
{
	if (!slowest_count(function) || !row_knows_wall(row))
		return false;

	const struct slow_heap *slowest = &function->dropped->slowest;
	int64_t fastest_ns = row_wall_ns(slowest->rows.items[0]);

	if (row_wall_ns(row) != fastest_ns)
		return row_wall_ns(row) > fastest_ns;
	vec_for_each(kept, &slowest->rows)
		if ((*kept)->start_ns == row->start_ns && (*kept)->end_ns == row->end_ns)
			return true;
	return false;
}

bool recording_keeps_row(const struct recording *recording, size_t function, const struct row *row)
{
	const struct recorded_function *recorded = &recording->functions.items[function];
	const struct ring *ring = &recorded->ring;

	return (ring->count && row->end_ns >= ring_at(ring, 0)->end_ns) ||
	       is_among_slowest(recorded, row);
}
