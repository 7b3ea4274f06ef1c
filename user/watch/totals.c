// SPDX-License-Identifier: MIT
#include "watch/totals.h"

#include <inttypes.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/sorted.h"
#include "base/text.h"
#include "capture/budget.h"

#define LONGEST_LABEL 200
/* Up to this many, functions get series before their first call, so that rate() sees it. */
#define MAX_IDLE_FUNCTIONS 20

#define DECADE(ns) (ns), (ns)*5 / 2, (ns)*5

const uint64_t latency_bounds_ns[LATENCY_BOUNDS] = {
	DECADE(NS_PER_US),     DECADE(10 * NS_PER_US),	   DECADE(100 * NS_PER_US),
	DECADE(NS_PER_MS),     DECADE(10 * NS_PER_MS),	   DECADE(100 * NS_PER_MS),
	DECADE(NS_PER_SECOND), DECADE(10 * NS_PER_SECOND), 100 * NS_PER_SECOND,
};

/* Long names often differ only at their ends, so a hash of the whole follows the cut. */
static char *shorten(const char *text)
{
	int length = LONGEST_LABEL;

	if (strlen(text) <= LONGEST_LABEL)
		return strdup(text);
	while ((text[length] & 0xc0) == 0x80)
		length--;
	return text_format("%.*s...%016" PRIx64, length, text, hash_text(text));
}

char *label_escape(const char *name)
{
	auto_free char *printable = text_printable(name);
	auto_free char *text = printable ? shorten(printable) : NULL;
	char *escaped = text ? malloc(2 * strlen(text) + 1) : NULL, *to = escaped;

	if (!escaped)
		return NULL;
	for (const char *from = text; *from; from++) {
		if (*from == '"' || *from == '\\')
			*to++ = '\\';
		*to++ = *from;
	}
	*to = '\0';
	return escaped;
}

static struct function_totals *find_function(const struct totals *totals, const char *label)
{
	vec_for_each(function, &totals->functions)
		if (!strcmp(function->label, label))
			return function;
	return NULL;
}

static struct function_totals *find_or_add_function(struct totals *totals, const char *label)
{
	struct function_totals *known = find_function(totals, label), added = { 0 };

	if (known)
		return known;
	added.label = strdup(label);
	if (added.label && !vec_push(&totals->functions, added))
		return &totals->functions.items[totals->functions.count - 1];
	free(added.label);
	return NULL;
}

/* Each of the capture's own buckets goes where its middle does. */
static void add_latencies(struct function_totals *into, const struct distribution *wall)
{
	unsigned int bound = 0;
	uint64_t count;

	for (unsigned int at = 0; (count = distribution_next_bucket(wall, &at)); at++) {
		uint64_t middle = bucket_start(at) + (bucket_start(at + 1) - bucket_start(at)) / 2;

		while (bound < LATENCY_BOUNDS && middle > latency_bounds_ns[bound])
			bound++;
		into->buckets[bound] += count;
	}
	into->wall_seconds += seconds_of((double)wall->total);
}

static void add_calls(struct function_totals *into, const struct captured_function *function)
{
	const struct call_statistics *statistics = &function->statistics;

	add_latencies(into, &statistics->wall);
	into->calls += (double)function->calls_seen;
	into->raised += (double)statistics->raised;
	into->filtered += (double)function->calls_filtered;
	into->lost += (double)function->facts.calls_lost;
	into->open += (double)function->calls_open;
	into->without_cpu += (double)function->calls_seen - (double)statistics->cpu.count;
	into->cpu_seconds += seconds_of((double)statistics->cpu.total);
	into->runqueue_seconds += seconds_of((double)statistics->runqueue);
	into->blocked_seconds += seconds_of((double)statistics->blocked);
	into->probe_seconds += seconds_of(function_probe_ns(function));
}

static bool was_entered(const struct captured_function *function)
{
	return function->calls_seen || function->calls_filtered || function->calls_open ||
	       function->facts.calls_lost;
}

static int add_function(struct totals *totals, const struct capture *capture,
			const struct captured_function *function)
{
	auto_free char *label = label_escape(function->label);
	bool has_room = totals->functions.count < MAX_FUNCTION_SERIES, is_other = false;
	struct function_totals *into;

	if (!label)
		return -ENOMEM;
	if (!find_function(totals, label)) {
		if (!was_entered(function) &&
		    (!has_room || capture->functions.count > MAX_IDLE_FUNCTIONS))
			return 0;
		is_other = !has_room;
	}
	into = find_or_add_function(totals, is_other ? OTHER_LABEL : label);
	if (!into)
		return -ENOMEM;
	add_calls(into, function);
	totals->has_other |= is_other;
	if (!is_other)
		into->armed_seconds += seconds_of((double)function_armed_ns(capture, function));
	return 0;
}

static int add_cause(struct totals *totals, const struct captured_error *error)
{
	auto_free char *label = label_escape(error->cause);

	if (!label || vec_reserve(&totals->causes, totals->causes.count + 1))
		return -ENOMEM;
	vec_for_each(cause, &totals->causes) {
		if (!strcmp(cause->label, label)) {
			cause->count += error->count;
			return 0;
		}
	}
	if (totals->causes.count < MAX_CAUSE_SERIES)
		totals->causes.items[totals->causes.count++] =
			(struct cause_total){ take_pointer(label), error->count };
	return 0;
}

static int compare_most_time_first(const void *left, const void *right)
{
	wide_sum a = (*(const struct captured_function *const *)left)->statistics.wall.total;
	wide_sum b = (*(const struct captured_function *const *)right)->statistics.wall.total;

	return THREE_WAY(b, a);
}

int totals_add(struct totals *totals, const struct capture *capture)
{
	auto_vec VEC(const struct captured_function *) ranked = { 0 };
	int status = 0;

	vec_for_each(function, &capture->functions)
		status = status ?: vec_push(&ranked, function);
	vec_sort(&ranked, compare_most_time_first);
	vec_for_each(function, &ranked)
		status = status ?: add_function(totals, capture, *function);
	vec_for_each(error, &capture->errors)
		status = status ?: add_cause(totals, error);
	totals->traced_seconds += seconds_of((double)(capture->finished_ns - capture->started_ns));
	totals->is_disturbed |= capture->has_branches;
	totals->blind_intervals += capture->blind_interval_count;
	return status;
}

void totals_free(struct totals *totals)
{
	vec_for_each(function, &totals->functions)
		free(function->label);
	vec_for_each(cause, &totals->causes)
		free(cause->label);
	vec_free(&totals->functions);
	vec_free(&totals->causes);
}
