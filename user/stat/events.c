// SPDX-License-Identifier: MIT
#include "base/cleanup.h"
#include "kernel/perf_events.h"
#include "stat/tools.h"

static struct perf_event_attr for_commands(const struct event *event)
{
	struct perf_event_attr attributes = event_attributes(event);

	attributes.disabled = true;
	attributes.inherit = true;
	attributes.enable_on_exec = true;
	return attributes;
}

/* Returns 0 or a positive errno. */
static int try_opening(const struct event *event)
{
	struct perf_event_attr attributes = for_commands(event);
	auto_close int fd = perf_event_open(&attributes, 0, -1, -1);

	return fd < 0 ? -fd : 0;
}

static bool is_denial(int error_number)
{
	return error_number == EACCES || error_number == EPERM;
}

static struct planned_event plan_event(const struct event *event)
{
	struct planned_event planned = { .event = *event };
	int error_number = try_opening(event);

	if (is_denial(error_number) && !event->user_only && !event->kernel_only &&
	    !event_is_kernel_side(event)) {
		planned.event.user_only = true;
		error_number = try_opening(&planned.event);
		planned.was_narrowed = !error_number && !event_is_clock(event);
	}
	if (error_number) {
		planned.status =
			is_denial(error_number) ? EVENT_NOT_PERMITTED : EVENT_NOT_SUPPORTED;
		planned.reason = event_refusal(event, error_number);
	}
	return planned;
}

void events_plan(struct stat_result *result)
{
	const struct stat_request *request = result->request;
	size_t counted = 0;

	vec_for_each(event, &request->events) {
		struct planned_event *planned = &result->events[result->event_count++];

		*planned = plan_event(event);
		if (planned->status != EVENT_COUNTED)
			continue;
		planned->pass = counted / request->events_per_run;
		planned->place = counted++ % request->events_per_run;
		result->passes = planned->pass + 1;
	}
}

size_t events_of_pass(const struct stat_result *result, size_t pass,
		      struct perf_event_attr attributes[MAX_EVENTS_PER_RUN])
{
	size_t count = 0;

	for (size_t i = 0; i < result->event_count; i++)
		if (result->events[i].status == EVENT_COUNTED && result->events[i].pass == pass)
			attributes[count++] = for_commands(&result->events[i].event);
	return count;
}
