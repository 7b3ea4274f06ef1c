/* SPDX-License-Identifier: MIT */
#pragma once

#include "kernel/tracer.h"

/* The tracer's part of --counter. */

/* Before the programs are loaded. */
void counters_configure(struct tracer *tracer);

/* After that: starts a perf event on each CPU for each counter that needs one. */
int counters_start(struct tracer *tracer, struct error *err);
