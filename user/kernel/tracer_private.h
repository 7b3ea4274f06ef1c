/* SPDX-License-Identifier: MIT */
#pragma once

#include "bpf/branch_events.h"
#include "bpf/gates.h"
#include "kernel/ring.h"
#include "kernel/tracer.h"

#include <tracer.skel.h>

struct tracer {
	struct tracer_options options;
	struct tracer_bpf *bpf;
	/*
	 * A program serves one kind of link, so a process that needs perf events gets a second set.
	 */
	struct tracer_bpf *perf_bpf;
	struct buffers *buffers;
	struct ring events;
	uint32_t counter_stripes;
};
