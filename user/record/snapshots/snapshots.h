/* SPDX-License-Identifier: MIT */
#pragma once

#include "record/recorder.h"

/* The flight recorder: on SIGUSR1 or a slow call, a forked child writes the recording as it stands.
 */
extern const struct recorder snapshots_recorder;

void snapshots_note_slow_row(struct session *session, size_t function, const struct row *row);

/* For each row that is added. `function` is numbered as in the recording. */
static inline void snapshots_note_row(struct session *session, size_t function,
				      const struct row *row)
{
	int64_t limit_ns = session->options->snapshots.slower_than_ns;

	if (limit_ns && row_wall_ns(row) > limit_ns)
		snapshots_note_slow_row(session, function, row);
}

/*
 * Call it if `snapshot_is_due`, before the next record is consumed: that could push the slow call
 * out of its ring. Every record that ended by `moment_ns` must have been consumed.
 */
void snapshots_take(struct session *session, int64_t moment_ns);
