/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdint.h>

/* What a row does not know. The bits are part of the capture format. */
enum row_flag {
	ROW_END_IS_UPPER_BOUND = 1 << 0,
	ROW_ENDED_AT_TAIL_JUMP = 1 << 1,
	ROW_PAIRING_UNCERTAIN = 1 << 2,
	/* The call changed threads, so its CPU, run-queue and blocked times are unknown. */
	ROW_CPU_UNKNOWN = 1 << 3,
};

/* The base columns, in the order of the capture format. */
struct row {
	int64_t sequence;
	int64_t tid;
	int64_t iteration;
	int64_t start_ns;
	int64_t end_ns;
	int64_t start_cpu_ns;
	int64_t end_cpu_ns;
	int64_t raised;
	int64_t pid;
	int64_t depth; /* probed calls open around this one */
	int64_t runqueue_ns;
	int64_t blocked_ns;
	int64_t return_value; /* unknown if the call raised or its end was not seen */
	int64_t flags;
};
