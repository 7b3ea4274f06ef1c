/* SPDX-License-Identifier: MIT */
#pragma once

#include <poll.h>

#include "stat/supervisor.h"

/* Runs of commands, as uprof sees them: started, drained of error output, and waited for. */

#define ERROR_TAIL_BYTES 2048

struct job_spec {
	char *const *words;
	char *const *settings; /* NAME=VALUE, over uprof's own environment */
	const cpu_set_t *cpus; /* or NULL */
	struct perf_event_attr *events;
	size_t event_count;
};

struct job {
	bool is_running;
	pid_t supervisor;
	int ended;     /* readable once the supervisor has exited */
	int errors[2]; /* a pipe */
	struct outcome *shared;
	struct outcome outcome;
	char tail[ERROR_TAIL_BYTES]; /* the end of its error output */
	size_t tail_bytes;
	bool tail_is_cut;
};

struct jobs {
	struct signals signals;
	int stop_signal; /* once it is set, nothing more should start */
	bool show_output;
	int null_device;
	size_t count;
	struct job *items;
	struct pollfd *polled;
};

/* Makes room for `count` jobs at once. The caller closes `jobs`, after failure too. */
int jobs_open(struct jobs *jobs, size_t count, bool show_output, struct error *err);

/* Ends those that still run. */
void jobs_close(struct jobs *jobs);

/* A command that cannot be run is no failure here; its outcome says so. */
int job_start(struct jobs *jobs, struct job *job, const struct job_spec *spec, struct error *err);

/* Returns a job that has ended, or NULL if none has. With `only`, the others are left to wait. */
struct job *jobs_wait(struct jobs *jobs, const struct job *only, int timeout_ms);

/* The file that `word` runs, for the caller to free; or NULL, with errno set. */
char *find_program(const char *word, char *const *settings);
