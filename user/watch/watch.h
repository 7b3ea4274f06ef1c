/* SPDX-License-Identifier: MIT */
#pragma once

#include "record/record.h"

/* Captures on a schedule. The watcher itself never traces: each window is a child process. */

struct watch_options {
	int64_t period_ns;
	int64_t jitter_ns;
	uint64_t keep;	     /* captures; 0 for no limit */
	uint64_t keep_bytes; /* 0 for no limit */
	char **command;	     /* run with each capture's path as one more word; or NULL */
	int64_t command_timeout_ns;
	const char *user;	  /* to run it as, or NULL */
	const char *metrics_file; /* or NULL */
};

/*
 * `record` describes one window, and its output is the folder of captures. Returns 0 after a signal
 * or the target's end. Fails only if it cannot start, or the first window cannot be armed.
 */
int watch_run(const struct watch_options *options, const struct record_options *record,
	      struct error *err);
