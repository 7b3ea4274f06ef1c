/* SPDX-License-Identifier: MIT */
#pragma once

#include "bpf/gates.h"
#include "kernel/ring.h"
#include "kernel/tracer.h"

/* The memory of a tracer that was opened with `metering`. All zeroes is a closed one. */
struct meter_view {
	volatile struct meter *totals;
	volatile struct gate *gates; /* by function */
	size_t gate_bytes;
	struct ring alarms; /* its descriptor is readable until meter_clear_alarms() */
};

/* Close it after a failure too, and before the tracer is freed. */
int meter_open(struct tracer *tracer, struct meter_view *meter, struct error *err);
void meter_close(struct meter_view *meter);

void meter_clear_alarms(struct meter_view *meter);
