/* SPDX-License-Identifier: MIT */
#pragma once

#include "record/recorder.h"

/* --budget, and the warning that stands in for it. All of this may be called without a budget. */

extern const struct recorder budget_recorder;
extern const struct recorder cost_warning_recorder;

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

/* Tells the warning of a cost that a function's calls do not explain. A budget meters its own. */
void budget_add_cost(struct session *session, size_t function, double cost_ns);
