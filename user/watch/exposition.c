// SPDX-License-Identifier: MIT
#include "watch/exposition.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"

#define HISTOGRAM "uprof_call_duration_seconds"
#define OF_FUNCTION(field) offsetof(struct function_totals, field)
#define OF_WATCHER(field) offsetof(struct watcher_figures, field)

/* A row without help is one more series of the metric before it. */
struct metric {
	const char *name;
	size_t offset; /* of a double */
	const char *help;
	const char *result; /* a label's value, or NULL */
};

static const struct metric function_metrics[] = {
	{ "uprof_calls_total", OF_FUNCTION(calls), "Calls that made a row while armed.", NULL },
	{ "uprof_calls_raised_total", OF_FUNCTION(raised),
	  "Those of them that were left without returning.", NULL },
	{ "uprof_calls_filtered_total", OF_FUNCTION(filtered),
	  "Calls that --where or --slower-than left out.", NULL },
	{ "uprof_calls_lost_total", OF_FUNCTION(lost), "Calls whose row was lost.", NULL },
	{ "uprof_calls_unfinished_total", OF_FUNCTION(open),
	  "Calls that were still running when their window ended.", NULL },
	{ "uprof_calls_without_cpu_total", OF_FUNCTION(without_cpu),
	  "Calls with a row that are not in the CPU, run-queue and blocked times.", NULL },
	{ "uprof_call_cpu_seconds_total", OF_FUNCTION(cpu_seconds), "Thread CPU time in calls.",
	  NULL },
	{ "uprof_call_runqueue_seconds_total", OF_FUNCTION(runqueue_seconds),
	  "Time in calls spent waiting for a core.", NULL },
	{ "uprof_call_blocked_seconds_total", OF_FUNCTION(blocked_seconds),
	  "Time in calls spent asleep.", NULL },
	{ "uprof_armed_seconds_total", OF_FUNCTION(armed_seconds),
	  "Time for which the function was armed. Divide by this for a rate.", NULL },
	{ "uprof_probe_seconds_total", OF_FUNCTION(probe_seconds),
	  "Estimate of the time that the probes took from the target.", NULL },
	{ 0 },
};

static const struct metric watcher_metrics[] = {
	{ "uprof_running", OF_WATCHER(running), "1, or 0 once the watcher has stopped.", NULL },
	{ "uprof_period_seconds", OF_WATCHER(period_seconds), "The value of --period.", NULL },
	{ "uprof_window_seconds", OF_WATCHER(window_seconds), "The value of --duration.", NULL },
	{ "uprof_budget_ratio", OF_WATCHER(budget_ratio), "The value of --budget; 0 for none.",
	  NULL },
	{ "uprof_last_window_timestamp_seconds", OF_WATCHER(last_window_time),
	  "When the latest capture was written; 0 before the first.", NULL },
	{ "uprof_windows_total", OF_WATCHER(windows_written), "Windows, by what became of them.",
	  "written" },
	{ "uprof_windows_total", OF_WATCHER(windows_lost), NULL, "lost" },
	{ "uprof_windows_total", OF_WATCHER(windows_missed), NULL, "missed" },
	{ "uprof_setup_seconds_total", OF_WATCHER(setup_seconds),
	  "Wall time of planning, loading, calibrating and attaching.", NULL },
	{ "uprof_cpu_seconds_total", OF_WATCHER(cpu_seconds),
	  "CPU time of uprof's own processes, without --exec.", NULL },
	{ "uprof_commands_total", OF_WATCHER(commands_succeeded),
	  "Runs of --exec, by what became of them.", "succeeded" },
	{ "uprof_commands_total", OF_WATCHER(commands_failed), NULL, "failed" },
	{ "uprof_commands_total", OF_WATCHER(commands_skipped), NULL, "skipped" },
	{ "uprof_captures", OF_WATCHER(captures), "Captures on disk, with snapshots.", NULL },
	{ "uprof_captures_bytes", OF_WATCHER(capture_bytes), "Their size.", NULL },
	{ "uprof_captures_pruned_total", OF_WATCHER(captures_pruned),
	  "Captures removed for --keep and --keep-size.", NULL },
	{ "uprof_processes_on_old_file", OF_WATCHER(processes_on_old_file),
	  "Processes that run an earlier copy of --binary, and are not traced.", NULL },
	{ 0 },
};

static void print_head(FILE *to, const char *name, const char *help)
{
	const char *type = text_ends_with(name, "_total") ? "counter" : "gauge";

	fprintf(to, "# HELP %s %s\n# TYPE %s %s\n", name, help, name,
		strcmp(name, HISTOGRAM) ? type : "histogram");
}

static void print_series(FILE *to, const char *name, const char *labels, const char *key,
			 const char *label, double value)
{
	fprintf(to, "%s{%s", name, labels);
	if (label)
		fprintf(to, ",%s=\"%s\"", key, label);
	fprintf(to, "} %.15g\n", value);
}

static double value_of(const struct metric *metric, const void *owner)
{
	return *(const double *)((const char *)owner + metric->offset);
}

static void print_histogram(FILE *to, const char *labels, const struct function_totals *function)
{
	uint64_t count = 0;

	for (int i = 0; i <= LATENCY_BOUNDS; i++) {
		char bound[16] = "+Inf";

		if (i < LATENCY_BOUNDS)
			snprintf(bound, sizeof(bound), "%g",
				 (double)latency_bounds_ns[i] / NS_PER_SECOND);
		count += function->buckets[i];
		fprintf(to, HISTOGRAM "_bucket{%s,function=\"%s\",le=\"%s\"} %" PRIu64 "\n", labels,
			function->label, bound, count);
	}
	print_series(to, HISTOGRAM "_sum", labels, "function", function->label,
		     function->wall_seconds);
	print_series(to, HISTOGRAM "_count", labels, "function", function->label, (double)count);
}

static void print_functions(FILE *to, const char *labels, const struct totals *totals)
{
	if (!totals->functions.count)
		return;
	print_head(to, HISTOGRAM, "Wall time of calls while armed, as measured.");
	vec_for_each(function, &totals->functions)
		print_histogram(to, labels, function);
	for (const struct metric *metric = function_metrics; metric->name; metric++) {
		print_head(to, metric->name, metric->help);
		vec_for_each(function, &totals->functions)
			if (metric->offset != OF_FUNCTION(armed_seconds) ||
			    strcmp(function->label, OTHER_LABEL) != 0)
				print_series(to, metric->name, labels, "function", function->label,
					     value_of(metric, function));
	}
}

void exposition_print(FILE *to, const char *labels, const struct watcher_figures *figures,
		      const struct totals *totals)
{
	static const char errors[] = "uprof_observer_errors_total";
	static const char blind[] = "uprof_blind_intervals_total";
	static const char disturbed[] = "uprof_timings_disturbed";
	static const char traced[] = "uprof_traced_seconds_total";

	print_functions(to, labels, totals);
	if (totals->causes.count)
		print_head(to, errors, "The captures' observerErrors, by cause.");
	vec_for_each(cause, &totals->causes)
		print_series(to, errors, labels, "cause", cause->label, (double)cause->count);
	print_head(to, blind, "Intervals in which calls were neither seen nor counted.");
	print_series(to, blind, labels, NULL, NULL, (double)totals->blind_intervals);
	print_head(to, disturbed, "1 if --branches has slowed the calls that were timed.");
	print_series(to, disturbed, labels, NULL, NULL, totals->is_disturbed);
	print_head(to, traced, "Length of the windows that were written.");
	print_series(to, traced, labels, NULL, NULL, totals->traced_seconds);
	for (const struct metric *metric = watcher_metrics; metric->name; metric++) {
		if (metric->help)
			print_head(to, metric->name, metric->help);
		print_series(to, metric->name, labels, "result", metric->result,
			     value_of(metric, figures));
	}
}
