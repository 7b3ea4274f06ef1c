/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
#pragma once

/* What user/ shares with the probes on branches. */

#include "branch_steps.h"
#include "events.h"

#define MAX_BRANCH_PROBES (1 << 17)

/* As in arch/steps.h. */
enum {
	CONDITION_LOOP_IF_NOT_ZERO = CONDITION_ALWAYS + 1,
	CONDITION_LOOP_IF_ZERO,
	CONDITION_LOOP,
	CONDITION_NO_COUNT,
	CONDITION_NEVER, /* the probe is on no direct branch */
};

/* As enum branch_effect in plan/branch_plan.h. */
enum call_effect {
	CALL_GOES_ON,
	CALL_RETURNS,
	CALL_LEAVES,
	CALL_LEAVES_TO_CALLEE,
	CALL_MAY_LEAVE,
};

enum computing {
	COMPUTE_NEVER,
	COMPUTE_IF_NOT_TAKEN,
	COMPUTE_IF_TAKEN,
};

/* All that a direct branch needs, so that its hit looks up nothing but the thread. */
union branch_cookie {
	__u64 bits;
	struct {
		__u64 probe : 17;
		__u64 function : 20;
		__u64 evidence_round : 12; /* as in union uretprobe_cookie */
		__u64 condition : 5;
		__u64 effect : 3;
		__u64 computing : 2;
		__u64 in_callee : 1;
		__u64 on_goroutine : 1;
		__u64 tracks_position : 1;
		__u64 emulated : 1;
	};
};

_Static_assert(sizeof(union branch_cookie) == 8, "a cookie is 64 bits");

/* How a probe finds the target of its computed branch. Addresses are the file's own. */
struct computed_branch {
	__u64 probe_address;
	__u64 part_start; /* a jump that lands in between stays in the call */
	__u64 part_end;
	__u32 file;
	__u32 effect;
	struct register_steps steps;
};

/* An entry or exit site that is a branch probe too. */
struct shared_site {
	__u32 function;
	__u32 ordinal; /* as in union site_cookie */
};

#define ORDINAL_OF_URETPROBE SITE_FIELD_LIMIT

enum hit_flag {
	HIT_TAKEN = 1 << 0,
	HIT_COMPUTED = 1 << 1,
	HIT_UNREAD = 1 << 2,
	/* These two are for positions. */
	HIT_NONE_YET = 1 << 3,
	HIT_UNSURE = 1 << 4,
};

/* The last probe of its own that a call under a uretprobe passed. */
struct call_position {
	__u32 probe : 24;
	__u32 flags : 8;
	__s32 target_distance; /* from the probe, if HIT_COMPUTED */
};

/*
 * RECORD_BRANCH: `function` is the probe's number, and `flags` are of enum hit_flag. It ends after
 * its head, or after `target` if HIT_COMPUTED, unless HIT_UNREAD says that a step met memory that
 * was not paged in.
 */
struct branch_record {
	struct record_head head;
	__u64 target;
	__u64 next_step;
	__u64 registers[STEP_REGISTERS];
};

/* RECORD_RETURN: a uretprobe has fired, and the call's row follows. */
struct return_record {
	struct record_head head;
	__u64 target;
	struct call_position position;
};

struct branch_controls {
	__u64 lost;
	__u64 lost_ns;	     /* when the latest was */
	__u64 idle_hits[2];  /* an estimate of those outside any call: stepped, and emulated */
	__u32 idle_function; /* that of the latest */
};

/* A thread's part. */
struct branch_state {
	/* A call under exit sites that has ended with a jump to a callee, which has not returned.
	 */
	__u64 tail_slot;
	__u64 tail_return_address;
	__u64 tail_ns;
	__u64 tail_function;
	struct call_position positions[MAX_PENDING_RETURNS];
};
