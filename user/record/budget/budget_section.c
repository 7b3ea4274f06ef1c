// SPDX-License-Identifier: MIT

/* No lock is taken here, as a snapshot's fork may have it held. */

#include "record/budget/budget_section.h"

#include <math.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "capture/budget.h"
#include "capture/json_values.h"
#include "capture/sections.h"
#include "record/governor/budget_state.h"
#include "record/rows/spans.h"

static int add_pause(json_t *pauses, int64_t from_ns, int64_t to_ns)
{
	return json_array_append_new(pauses,
				     json_pack("[oo]", json_exact(from_ns), json_exact(to_ns)));
}

/* When the pause that lasts to the end began; the end itself if there is none. */
static int64_t last_pause_from(const struct session *session, const struct armed_time *time)
{
	if (!time->paused_since_ns)
		return session->finished_ns;
	return MIN(MAX(time->paused_since_ns, session->started_ns), session->finished_ns);
}

/* An array of each function's array. */
static json_t *list_pauses(const struct session *session)
{
	const struct budget *budget = session->budget;
	const struct governor *governor = &budget->governor;
	json_t *lists = json_array();
	int failed = 0;

	for (size_t i = 0; i < governor->times.count; i++)
		failed |= json_array_append_new(lists, json_array());
	for (uint64_t i = budget->pause_count - MIN(budget->pause_count, MAX_LISTED_PAUSES);
	     i < budget->pause_count; i++) {
		const struct listed_pause *pause = &budget->pauses.items[i % MAX_LISTED_PAUSES];

		failed |= add_pause(json_array_get(lists, pause->function), pause->from_ns,
				    pause->to_ns);
	}
	for (size_t i = 0; i < governor->times.count; i++) {
		int64_t from_ns = last_pause_from(session, &governor->times.items[i]);

		if (from_ns < session->finished_ns)
			failed |=
				add_pause(json_array_get(lists, i), from_ns, session->finished_ns);
	}
	return json_unless_failed(lists, failed);
}

static json_t *whole_or_null(double figure)
{
	return isnan(figure) ? json_null() : json_exact((uint64_t)fmin(round(figure), 0x1p53));
}

/* A span is armed when its beginning is, and only `fraction` of that function's calls begin one. */
static json_t *entry_json(const struct session *session, size_t function, double fraction,
			  bool has_probes, const json_t *lists)
{
	const struct governor *governor = &session->budget->governor;
	const volatile struct gate *gate = &governor->meter.gates[function];
	const struct armed_time *time = &governor->times.items[function];
	int64_t window_ns = session->finished_ns - session->started_ns;
	int64_t last_ns = session->finished_ns - last_pause_from(session, time);
	int64_t paused_ns = MIN(time->paused_ns + last_ns, window_ns);
	double probe_ns = (double)gate->spent_ns + time->switching_ns;
	struct missed_calls missed =
		armed_time_estimate(time, gate->entered, window_ns - paused_ns, paused_ns);
	const struct json_member members[] = {
		{ "armedNs", json_exact(window_ns - paused_ns) },
		{ "pauseCount", json_exact(time->pause_count + (last_ns > 0)) },
		{ "callsMissed", whole_or_null(missed.calls * fraction) },
		{ "callsMissedMargin", whole_or_null(missed.margin * fraction) },
		{ "probeNs", json_exact(has_probes ? (uint64_t)probe_ns : 0) },
		{ "probeShare", json_real(round(missed.probe_share * 1e4) / 1e4) },
		{ "pauses", json_incref(json_array_get(lists, function)) },
	};

	return json_from_members(members);
}

static json_t *functions_json(const struct session *session)
{
	const struct governor *governor = &session->budget->governor;
	json_t *lists = list_pauses(session), *functions = json_object();
	int failed = 0;

	for (size_t i = 0; i < session->span_count; i++) {
		struct span_origin span = spans_origin(session, i);

		if (span.function < governor->times.count)
			failed |= json_set_unique(
				functions, span.name,
				entry_json(session, span.function,
					   (double)span.begun /
						   (double)MAX(governor->meter.gates[span.function]
								       .entered,
							       1),
					   false, lists));
	}
	for (size_t i = 0; i < governor->times.count; i++)
		failed |= json_set_unique(functions, plan_function(session->plan, i)->label,
					  entry_json(session, i, 1, true, lists));
	json_decref(lists);
	return json_unless_failed(functions, failed);
}

int budget_save(struct session *session, struct error *err)
{
	const struct json_member members[] = {
		{ "percent", json_real(session->options->budget_percent) },
		{ "worstSecondPercent",
		  json_real(round(session->budget->governor.pacing.worst_share * 1e6) / 1e4) },
		{ "functions", functions_json(session) },
	};

	if (recording_set_section(session->recording, BUDGET_SECTION, json_from_members(members),
				  NULL, 0))
		return fail_no_memory(err);
	return 0;
}
