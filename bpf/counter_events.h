/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
#pragma once

/* What user/ shares with the counters of --counter. */

#define MAX_COUNTERS 8

/* All but the last are figures that the kernel, or uprof, keeps for each thread anyway. */
enum counter_source {
	SOURCE_PAGE_FAULTS,
	SOURCE_MINOR_FAULTS,
	SOURCE_MAJOR_FAULTS,
	SOURCE_CONTEXT_SWITCHES,
	SOURCE_MIGRATIONS,
	SOURCE_CPU_TIME,
	SOURCE_PERF_EVENT, /* at CPU * MAX_COUNTERS + the counter's number in `counter_events` */
};
