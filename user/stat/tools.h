/* SPDX-License-Identifier: MIT */
#pragma once

#include "stat/runner.h"

/*
 * Runs every tool asked for on the result's benchmarks. A command's failure, or a signal, is part
 * of the result; what fails here is uprof's own work.
 */
int tools_measure(struct stat_result *result, struct error *err);

/* Finds which events the kernel will count, and shares them out over runs. */
void events_plan(struct stat_result *result);

/* Fills in those of one pass, and returns how many there are. */
size_t events_of_pass(const struct stat_result *result, size_t pass,
		      struct perf_event_attr attributes[MAX_EVENTS_PER_RUN]);

/* What can be known to go wrong before anything runs. */
int callgrind_check(const struct stat_request *request, struct error *err);
int callgrind_measure(struct runner *runner, struct error *err);

void size_measure(struct runner *runner, size_t benchmark);
