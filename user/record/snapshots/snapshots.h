/* SPDX-License-Identifier: MIT */
#pragma once

#include "record/session/recorder.h"

/* On SIGUSR1 or a slow call, a forked child writes the recording as it stands. */
extern const struct recorder snapshots_recorder;

/*
 * Call it if `snapshot_is_due`, before the next record is consumed: that could push the slow call
 * out of its ring. Every record that ended by `moment_ns` must have been consumed.
 */
void snapshots_take(struct session *session, int64_t moment_ns);
