/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdio.h>

#include "watch/totals.h"

/* Prometheus's text format. docs/metrics.md is the reference. */

/* What the watcher knows beside its captures. */
struct watcher_figures {
	double running;
	double period_seconds;
	double window_seconds;
	double budget_ratio;
	double last_window_time; /* Unix time; 0 before the first */
	double windows_written;
	double windows_lost;
	double windows_missed;
	double setup_seconds;
	double cpu_seconds;
	double commands_succeeded;
	double commands_failed;
	double commands_skipped;
	double captures;
	double capture_bytes;
	double captures_pruned;
	double processes_on_old_file;
};

/* `labels` is what every series carries, as it stands between the braces. */
void exposition_print(FILE *to, const char *labels, const struct watcher_figures *figures,
		      const struct totals *totals);
