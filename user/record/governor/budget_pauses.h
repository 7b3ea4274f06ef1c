/* SPDX-License-Identifier: MIT */
#pragma once

#include "record/session/session.h"

/* When --budget had each function paused. All of this may be asked without a budget. */

/* Of any function, at any time. */
bool budget_has_paused(const struct session *session);

/* Whether hits of the function's probes may have been missed in this interval. */
bool budget_paused_between(const struct session *session, size_t function, int64_t from_ns,
			   int64_t to_ns);

static inline bool budget_paused_since(const struct session *session, size_t function,
				       int64_t since_ns)
{
	return budget_paused_between(session, function, since_ns, INT64_MAX);
}

/* Its latest pause, which ends at INT64_MAX while it lasts. False if it has had none. */
bool budget_last_pause(const struct session *session, size_t function, int64_t *from_ns,
		       int64_t *to_ns);

/* Whether the function's probes have been out since a call began, so that its end is unknown. */
bool budget_has_cut(const struct session *session, size_t function, uint64_t start_ns);
