/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
#pragma once

/* What user/ shares with the counters of --counter. */

#define MAX_COUNTERS 8

/* A counter may be the sum of this many perf events. */
#define COUNTER_PARTS 2

/* Where a part is in `counter_events`. */
#define COUNTER_EVENT_INDEX(cpu, counter, part) \
	(((cpu)*MAX_COUNTERS + (counter)) * COUNTER_PARTS + (part))

/* All but the last two are figures that the kernel, or uprof, keeps for each thread anyway. */
enum counter_source {
	SOURCE_PAGE_FAULTS,
	SOURCE_MINOR_FAULTS,
	SOURCE_MAJOR_FAULTS,
	SOURCE_CONTEXT_SWITCHES,
	SOURCE_MIGRATIONS,
	SOURCE_CPU_TIME,
	SOURCE_SOFTWARE_EVENT, /* moves only when the thread faults or is switched out */
	SOURCE_HARDWARE_EVENT,
};
