/* SPDX-License-Identifier: MIT */
#pragma once

/* What the files of the watcher's own process share. */

#include "record/target/signals.h"
#include "watch/binary.h"
#include "watch/commands.h"
#include "watch/folder.h"
#include "watch/metrics.h"
#include "watch/watch.h"
#include "watch/window.h"

struct watcher {
	const struct watch_options *options;
	const struct record_options *record;
	char program[64];
	struct signals signals;
	int timer;
	int target; /* a pidfd, which no later process with that pid can be taken for; or -1 */

	struct schedule schedule;
	struct window window;
	struct binary binary;
	struct folder folder;
	struct commands commands;
	struct metrics metrics;
	struct messages messages;

	bool has_armed;
	int stop_signal;
	bool is_hurried; /* by a second one */

	uint64_t windows_written;
	uint64_t windows_lost;
	uint64_t windows_missed;
	int64_t setup_ns;
	int64_t windows_cpu_ns;
	int64_t last_written_ns; /* on CLOCK_REALTIME */
};

/* These three fail only where the watcher should give up. */
int turn_begin(struct watcher *watcher, struct error *err);
int turn_end(struct watcher *watcher, struct error *err);
int turn_first_metrics(struct watcher *watcher, struct error *err);

void turn_skip_missed(struct watcher *watcher, int64_t now_ns);

/* Brings the folder of captures and the metrics up to date. */
void turn_tidy(struct watcher *watcher, bool is_running);
