/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
#pragma once

/* The settings, maps and per-thread state that the programs share. */

#include "vmlinux.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "branch_events.h"
#include "events.h"
#include "meter.h"

#define READ_ONCE(place) (*(volatile typeof(place) *)&(place))

const volatile bool trace_every_process;
const volatile bool follow_children;
const volatile bool seccomp_blocks_uretprobe;
const volatile bool sampling; /* some function has a program */
const volatile __u64 slower_than_ns;
const volatile __u32 function_capacity;
const volatile __u32 counter_stripe_mask;
const volatile __u64 wakeup_mask; /* the reader is woken each time a ring has grown by this + 1 */
const volatile __s64 time_namespace_offset_ns;

struct controls controls;

/* The scheduler's figures when the thread's clocks were last brought in line with them. */
struct scheduler_anchor {
	__u64 exec_start;
	__s64 cpu_lead_ns; /* the scheduler's CPU time less ours */
	__u64 run_delay_ns;
	__u64 slept_ns;
	__u64 preempted_ns;
};

/* Where a probe was hit. */
struct place {
	struct frame_key key;
	__u64 stack_top;	     /* of the goroutine; a slot plus this is an address */
	struct frame_link innermost; /* of the thread or goroutine; the caller stores it back */
	__u64 result;		     /* what the call returns, if it does here */
	__u64 saved[CALLEE_SAVED_REGISTERS]; /* as the caller has them */
	__u32 registers;		     /* their hash */
	__u16 stack_mode;
	/* Under a budget, of the function that was hit. */
	bool is_paused;
	bool was_paused;
};

/* How a call ends. */
struct ending {
	__u64 return_value;
	__u32 flags;
	__u32 was_seen;
};

/* The changes of --counter over the call that is ending. */
struct counts {
	__u64 values[MAX_COUNTERS];
	__u32 unread; /* a bit for each */
};

struct thread {
	struct clocks clocks;
	struct scheduler_anchor anchor;

	__u32 pid;
	__u32 tid;
	__u32 pending_count;
	__u32 link_tag;
	struct frame_link innermost; /* of its calls under exit sites; slot 0 if none */
	__u64 looping_slot;	     /* FRAME_LOOPING for a call that began before the probes did */
	bool has_set_frames_aside;

	__u64 iteration; /* as in struct open_call */

	/* Copied from its process, when controls.epoch has moved. */
	__u64 epoch;
	__u64 relinked_ns;
	bool traced;
	bool code_unjudged;

	/* Only the context-switch program writes these. */
	bool is_sleeping;
	__u64 switched_out_ns;
	__u64 slept_ns;
	__u64 preempted_ns;

	/* Locals of the deepest chain of calls, for which the 512 bytes of stack have no room. */
	struct place site;
	struct ending ending;
	struct open_call closing;

	struct pending_return pending[MAX_PENDING_RETURNS];
	struct counts counts;
	struct branch_state branches;
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct thread);
} threads SEC(".maps");

#define SPARSE_HASH(name, key_type, value_type, limit) \
	struct {                                       \
		__uint(type, BPF_MAP_TYPE_HASH);       \
		__uint(map_flags, BPF_F_NO_PREALLOC);  \
		__uint(max_entries, limit);            \
		__type(key, key_type);                 \
		__type(value, value_type);             \
	} name SEC(".maps")

SPARSE_HASH(site_frames, struct frame_key, struct site_frame, MAX_SITE_FRAMES);
SPARSE_HASH(processes, __u32, struct process_state, MAX_PROCESSES);
SPARSE_HASH(verdicts, __u32, struct process_verdict, MAX_PROCESSES);
SPARSE_HASH(indirect_jumps, __u64, struct indirect_jump, MAX_INDIRECT_JUMPS);
SPARSE_HASH(early_returns, __u64, struct epilogues, MAX_EARLY_RETURNS);
SPARSE_HASH(probed_code, struct code_address, __u8, MAX_INDIRECT_JUMPS);

/* Counted apart from the rows, so that a call that goes missing for any reason still shows. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, struct call_counts);
} call_counts SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 256 * 1024);
} process_events SEC(".maps");

static __always_inline __u64 now_ns(void)
{
	return bpf_ktime_get_ns() + time_namespace_offset_ns;
}

static __always_inline void count_loss(enum loss_cause cause)
{
	__sync_fetch_and_add(&controls.losses[cause], 1);
}

static __always_inline struct call_counts *counts_of(__u32 function)
{
	__u32 stripe = bpf_get_smp_processor_id() & counter_stripe_mask;
	__u32 index = stripe * function_capacity + function;

	return bpf_map_lookup_elem(&call_counts, &index);
}

static __always_inline void count_entry(__u32 function)
{
	struct call_counts *counts = counts_of(function);

	if (counts)
		__sync_fetch_and_add(&counts->entered, 1);
	gate_count_entry(function);
}

static __always_inline void count_filtered(__u32 function)
{
	struct call_counts *counts = counts_of(function);

	if (counts)
		__sync_fetch_and_add(&counts->filtered, 1);
}

static __always_inline void count_lost_entry(__u32 function, enum loss_cause cause)
{
	count_entry(function);
	count_loss(cause);
}
