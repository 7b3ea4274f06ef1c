// SPDX-License-Identifier: MIT
#include "stat/result.h"

#include <math.h>
#include <sys/mman.h>

const char *const tool_names[TOOL_COUNT] = { "time", "counters", "callgrind", "size" };

int result_make_room(struct stat_result *result, struct error *err)
{
	const struct stat_request *request = result->request;
	size_t capacity = result->benchmarks.count * request->repeat * (1 + result->passes);
	void *runs = mmap(NULL, capacity * sizeof(*result->runs), PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (runs == MAP_FAILED)
		return fail_no_memory(err);
	result->runs = runs;
	result->run_capacity = capacity;
	/* Or each run would add to the next one's peak memory. */
	madvise(runs, capacity * sizeof(*result->runs), MADV_DONTFORK);
	result->findings = calloc(result->benchmarks.count, sizeof(*result->findings));
	return result->findings ? 0 : fail_no_memory(err);
}

void result_free(struct stat_result *result)
{
	for (size_t i = 0; result->findings && i < result->benchmarks.count; i++) {
		free(result->findings[i].failure.message);
		free(result->findings[i].failure.error_output);
		free(result->findings[i].executable);
	}
	free(result->findings);
	if (result->runs)
		munmap(result->runs, result->run_capacity * sizeof(*result->runs));
	matrix_free(&result->benchmarks);
}

bool run_value(const struct stat_result *result, const struct timed_run *run, size_t quantity,
	       uint64_t *value)
{
	const struct outcome *outcome = &run->outcome;
	const struct planned_event *event;
	const struct event_reading *reading;

	if (quantity < QUANTITY_EVENT) {
		const uint64_t values[] = { outcome->wall_ns, outcome->user_ns, outcome->system_ns,
					    outcome->peak_bytes };

		*value = values[quantity];
		return run->tool == TOOL_TIME;
	}
	event = &result->events[quantity - QUANTITY_EVENT];
	reading = &outcome->readings[event->place];
	*value = reading->value;
	return run->tool == TOOL_COUNTERS && event->status == EVENT_COUNTED &&
	       run->pass == event->pass && reading->running_ns &&
	       reading->running_ns >= reading->enabled_ns;
}

/* Moves `at` past the next run with a value. */
static bool next_value(const struct stat_result *result, size_t benchmark, size_t quantity,
		       size_t *at, uint64_t *value)
{
	while (!result->findings[benchmark].failure.stage && *at < result->run_count) {
		const struct timed_run *run = &result->runs[(*at)++];

		if (run->benchmark == benchmark && run_value(result, run, quantity, value))
			return true;
	}
	return false;
}

int result_summary(const struct stat_result *result, size_t benchmark, size_t quantity,
		   struct distribution *summary)
{
	uint64_t value;

	for (size_t at = 0; next_value(result, benchmark, quantity, &at, &value);)
		if (distribution_add(summary, value))
			return -ENOMEM;
	return 0;
}

bool result_peak_is_bound(const struct stat_result *result, size_t benchmark)
{
	uint64_t value;

	for (size_t at = 0; next_value(result, benchmark, QUANTITY_PEAK, &at, &value);)
		if (result->runs[at - 1].outcome.peak_is_bound)
			return true;
	return false;
}

size_t result_baseline(const struct stat_result *result, size_t benchmark)
{
	for (size_t i = 0; i < benchmark; i++)
		if (result->benchmarks.items[i].group ==
			    result->benchmarks.items[benchmark].group &&
		    !result->findings[i].failure.stage)
			return i;
	return benchmark;
}

typedef VEC(struct run) run_list;

/* A ratio needs values above 0. */
static bool gather(const struct stat_result *result, size_t benchmark, size_t quantity,
		   run_list *list)
{
	uint64_t value;

	for (size_t at = 0; next_value(result, benchmark, quantity, &at, &value);)
		if (!value ||
		    vec_push(list, (struct run){ .log_value = log((double)value), .values = 1 }))
			return false;
	return list->count;
}

bool result_change(const struct stat_result *result, size_t benchmark, size_t quantity,
		   struct change *change)
{
	size_t baseline = result_baseline(result, benchmark);
	auto_vec run_list before = { 0 };
	auto_vec run_list after = { 0 };

	if (quantity == QUANTITY_PEAK &&
	    (result_peak_is_bound(result, baseline) || result_peak_is_bound(result, benchmark)))
		return false;
	if (baseline == benchmark || !gather(result, baseline, quantity, &before) ||
	    !gather(result, benchmark, quantity, &after))
		return false;
	*change = change_between((struct runs){ before.items, before.count },
				 (struct runs){ after.items, after.count }, 1);
	return true;
}

const char *result_event_status(const struct planned_event *event, uint64_t values)
{
	if (event->status == EVENT_NOT_SUPPORTED)
		return "not supported";
	if (event->status == EVENT_NOT_PERMITTED)
		return "not permitted";
	return values ? "counted" : "not counted";
}

const char *result_event_reason(const struct stat_result *result, size_t benchmark,
				const struct planned_event *event)
{
	if (event->reason)
		return event->reason;
	if (result->findings[benchmark].failure.stage)
		return "the command failed";
	if (result->stop_signal)
		return "uprof was stopped first";
	return MULTIPLEXED_REASON;
}
