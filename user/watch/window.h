/* SPDX-License-Identifier: MIT */
#pragma once

#include <signal.h>

#include "capture/checksum.h"
#include "record/governor/last_second.h"
#include "record/record.h"
#include "watch/messages.h"
#include "watch/schedule.h"

/*
 * One window: a child process that plans, traces, writes a capture and exits. So nothing of it
 * stays behind, and if it crashes or is killed for memory, the watcher lives on.
 */

struct window_order {
	struct record_options record; /* its output is this window's capture */
	struct schedule schedule;     /* with this window as the one to come */
	uint64_t watcher;
	uint64_t processes_on_old_file;
};

/* In memory that the child shares. */
struct window_report {
	int64_t armed_ns; /* on the schedule's clock; 0 until then */
	bool has_stopped;
	bool is_written;
	int status; /* of the failure that cost the window, or 0 */
	struct error error;
	struct checksum_memory checksums; /* as the child left them */
	struct last_second spending;	  /* likewise */
};

struct window {
	pid_t pid;  /* 0 between windows */
	int output; /* the child's stderr, or -1 */
	int64_t forked_ns;
	int64_t cpu_ns; /* once it has ended */
	struct window_report *report;
	struct checksum_memory checksums; /* as of the last child that ended well */
	struct last_second spending;	  /* of the budget; likewise */
	char line[4200];
	size_t line_length;
};

int window_init(struct window *window, struct error *err);
void window_free(struct window *window);

int window_open(struct window *window, const struct window_order *order, struct error *err);

/* Passes on what the child has said so far. */
void window_relay(struct window *window, struct messages *messages);

/* Returns true, with the report complete, if the child has just ended. */
bool window_reap(struct window *window, struct messages *messages);
