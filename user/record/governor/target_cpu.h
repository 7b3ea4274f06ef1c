/* SPDX-License-Identifier: MIT */
#pragma once

#include "record/governor/last_second.h"
#include "record/session/session.h"

/* How busy the traced processes are. All zeroes is a new one. */
struct target_cpu {
	struct intmap time_of_pid;
	struct last_second used;
	struct last_second observed; /* the wall time in which it was used */
	int64_t read_ns;
	double cores;
};

/*
 * The cores that they kept busy in the last second, or 1 if that is more. Under --binary a process
 * counts from its first hit of a probe. Call it often; it reads their clocks only now and then.
 */
double target_cpu_cores(struct target_cpu *cpu, const struct session *session, int64_t now_ns);
void target_cpu_free(struct target_cpu *cpu);
