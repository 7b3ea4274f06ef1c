/* SPDX-License-Identifier: MIT */
#pragma once

#include "record/session/session.h"

/* Why a snapshot is taken. */
struct snapshot_cause {
	bool is_signal;
	size_t function; /* of the slow call, numbered as in the recording */
	struct row call;
};

struct snapshot_order {
	uint64_t number;
	uint64_t replaces; /* the snapshot to remove once this one is whole, or 0 */
	uint64_t suppressed_before;
	int64_t moment_ns;
	struct snapshot_cause cause;
};

/*
 * Forks a child that writes the snapshot, says how that went, and exits with 0 if it is whole.
 * Returns its pid, or a negative errno.
 */
pid_t snapshot_writer_start(struct session *session, const struct snapshot_order *order);
