/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
#pragma once

/* The memory through which user/ keeps a budget. Both sides use it while the programs run. */

#ifdef __bpf__
#include "vmlinux.h"
#else
#include <linux/types.h>
#endif

#define PROBES_ARE_OUT (~0ULL)

/* Under a budget, an iteration that a step opened has the function + 1 from this bit up. */
#define ITERATION_STEP_SHIFT 43

/* One for each function. The user side writes the first five. */
struct gate {
	__u16 is_closed; /* new calls are not taken; open ones still end */
	__u16 was_closed;
	__u32 entry_ns;	      /* the cost of a trap at its entry */
	__u64 whole_since_ns; /* a call that began before this may have ended unseen */
	__u64 void_steps;     /* its iterations among so many of the first are over, seen or not */
	__u64 spent_ns;
	__u64 entered;
	__u64 ended; /* without the calls that were cut */
};

_Static_assert(sizeof(struct gate) == 48, "both sides must agree on the layout");

/* The user side writes all but the first. */
struct meter {
	__u64 spent_ns;
	__u64 alarm_at_ns; /* the hit that takes `spent_ns` to this wakes the user side */
	__u64 void_cycles; /* as a gate's void_steps, but of every cycle, as each ends the others */
	/* The costs of the other traps. */
	__u32 return_ns;
	__u32 emulated_ns;
	__u32 stepped_ns;
	__u32 has_paused;
};
