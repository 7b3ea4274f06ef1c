// SPDX-License-Identifier: MIT
#include "record/governor/budget_pauses.h"

#include <sys/param.h>

#include "record/governor/budget_state.h"

static const struct armed_time *time_of(const struct session *session, size_t function)
{
	const struct budget *budget = session->budget;

	return budget && function < budget->governor.times.count
		       ? &budget->governor.times.items[function]
		       : NULL;
}

bool budget_has_paused(const struct session *session)
{
	return session->budget && session->budget->governor.meter.totals->has_paused;
}

bool budget_paused_between(const struct session *session, size_t function, int64_t from_ns,
			   int64_t to_ns)
{
	const struct armed_time *time = time_of(session, function);

	return time && armed_time_paused_between(time, from_ns, to_ns);
}

bool budget_last_pause(const struct session *session, size_t function, int64_t *from_ns,
		       int64_t *to_ns)
{
	const struct armed_time *time = time_of(session, function);
	int64_t since_ns;

	if (!time)
		return false;
	since_ns = __atomic_load_n(&time->paused_since_ns, __ATOMIC_RELAXED);
	*from_ns = since_ns ?: time->last_from_ns;
	*to_ns = since_ns ? INT64_MAX : time->last_to_ns;
	return *to_ns != 0;
}

bool budget_has_cut(const struct session *session, size_t function, uint64_t start_ns)
{
	return time_of(session, function) &&
	       start_ns < session->budget->governor.meter.gates[function].whole_since_ns;
}

void budget_book_pause(struct session *session, size_t function)
{
	struct budget *budget = session->budget;
	struct armed_time *time = &budget->governor.times.items[function];
	const struct listed_pause pause = { function, MAX(time->last_from_ns, session->started_ns),
					    time->last_to_ns };

	if (!session->is_armed)
		return;
	time->paused_ns += pause.to_ns - pause.from_ns;
	time->pause_count++;
	budget->pauses.items[budget->pause_count++ % MAX_LISTED_PAUSES] = pause;
}
