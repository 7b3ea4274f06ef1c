/* SPDX-License-Identifier: MIT */
#pragma once

#include "stat/result.h"

/* What the tools share while they measure. */
struct runner {
	struct stat_result *result;
	const struct stat_request *request;
	struct jobs jobs;
	/* Progress, counted in runs. */
	size_t done;
	size_t total;
	enum tool tool;
	const char *current; /* the name of the command that was started last */
	int64_t started_ns;
	int64_t shown_ns;
};

/* The caller closes `runner`, after failure too. */
int runner_open(struct runner *runner, struct stat_result *result, size_t most_jobs,
		struct error *err);
void runner_close(struct runner *runner);

/* Whether there is still reason to run this benchmark. */
bool runner_wants(const struct runner *runner, size_t benchmark);

/* As jobs_wait(), without a time limit, and showing progress. */
struct job *runner_wait(struct runner *runner, const struct job *only);

/* Whether the run ended well. If it failed, that goes in the benchmark's findings. */
bool runner_judge(struct runner *runner, size_t benchmark, const struct job *job,
		  const char *stage);

/* Notes that `program` could not be run, for this (positive) errno. */
void runner_note_unstartable(struct runner *runner, size_t benchmark, const char *program,
			     int error_number, const char *stage);

/* Runs the benchmark's --prepare commands in an idle `job`. Ask runner_wants() afterwards. */
int runner_prepare(struct runner *runner, size_t benchmark, struct job *job, struct error *err);
