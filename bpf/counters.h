/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
#pragma once

/*
 * Each counter's change over a call, for the call's thread alone.
 *
 * A perf event counts a whole CPU. A thread's own count is its CPU's plus an offset, to which each
 * switch out adds the count of the CPU that it leaves, and from which each switch in takes the
 * count of the CPU that it gets.
 */

#include "state.h"

/* A call's starting counts stay in its thread, until another call needs the same place. */
#define NEAR_STARTS 32
#define MAX_ERRNO 4095

#define COUNTS_UNKNOWN                                                                \
	(CALL_END_IS_UPPER_BOUND | CALL_ENDED_AT_TAIL_JUMP | CALL_PAIRING_UNCERTAIN | \
	 CALL_CPU_UNKNOWN)

const volatile __u32 counter_count;
const volatile __u8 counter_sources[MAX_COUNTERS];
const volatile __u32 counters_in_two_parts; /* a bit for each */

struct reading {
	__u64 value;
	/* Switches in or out that were not settled. A change is known only if this stood still. */
	__u64 gaps;
};

struct start_key {
	__u64 start_ns; /* 0 in a free place */
	__u32 tid;
	__u32 depth;
};

struct call_start {
	struct start_key key;
	struct reading readings[MAX_COUNTERS];
};

struct thread_counters {
	struct reading offsets[MAX_COUNTERS]; /* only the context-switch program writes these */
	struct reading now[MAX_COUNTERS];
	__u64 upsets;		 /* as of `now` */
	struct start_key sought; /* a local, for which the stack has no room */
	struct call_start starts[NEAR_STARTS];
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct thread_counters);
} thread_counters SEC(".maps");

/* It forgets the oldest, as nothing removes the start of a call that ends on another thread. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__type(key, struct start_key);
	__type(value, struct call_start);
} far_starts SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
} counter_events SEC(".maps");

/* Unrolled, as Linux 6.1 refuses some of the shapes that the compiler gives to loops. */
#define for_each_counter(i) \
	_Pragma("unroll") for (__u32 i = 0; i < MAX_COUNTERS; i++) if (i < counter_count)

static __always_inline bool is_error(__u64 value)
{
	return value >= (__u64)-MAX_ERRNO;
}

/*
 * The helper that also tells of multiplexing is denied to us on some 6.12 kernels. So the events
 * are pinned: one is never multiplexed, and fails here if it has lost its place on the PMU.
 */
static __always_inline __u64 read_cpu_event(__u32 counter)
{
	__u32 index = COUNTER_EVENT_INDEX(bpf_get_smp_processor_id(), counter, 0);
	__u64 first = bpf_perf_event_read(&counter_events, index), second;

	if (!(counters_in_two_parts >> counter & 1) || is_error(first))
		return first;
	second = bpf_perf_event_read(&counter_events, index + 1);
	return is_error(second) ? second : first + second;
}

static __always_inline __u64 switches_of(struct task_struct *task)
{
	return READ_ONCE(task->nvcsw) + READ_ONCE(task->nivcsw);
}

/* Returns false if the probe was preempted, which moves the offset under it. */
static __always_inline bool try_reading(const struct reading *offset, __u32 counter,
					struct reading *reading)
{
	__u64 value, switches;

	/* Kept there, and the task fetched twice, to spare the stack. */
	reading->gaps = switches_of(bpf_get_current_task_btf());
	value = read_cpu_event(counter);
	switches = READ_ONCE(reading->gaps);
	reading->value = value + READ_ONCE(offset->value);
	reading->gaps = 2 * switches + READ_ONCE(offset->gaps);
	return !is_error(value) && switches == switches_of(bpf_get_current_task_btf());
}

__noinline int read_perf_event(const struct reading *offset, __u32 counter, struct reading *reading)
{
	if (!offset || !reading || try_reading(offset, counter, reading) ||
	    try_reading(offset, counter, reading))
		return 0;
	/* No other reading has this. */
	reading->gaps = ~bpf_ktime_get_ns() ^ (__u64)bpf_get_prandom_u32() << 32;
	return 0;
}

/* Brings `now` up to date. A perf event is slow to read, so one that cannot have moved is not. */
static __always_inline void read_counters(const struct thread *thread,
					  struct thread_counters *counters)
{
	struct task_struct *task = bpf_get_current_task_btf();
	/* Never 0, which is what a new thread starts with. */
	__u64 upsets = task->min_flt + task->maj_flt + switches_of(task) + 1;
	struct reading *readings = counters->now;

	for_each_counter(i)
	{
		__u8 source = counter_sources[i];

		if (source == SOURCE_PAGE_FAULTS)
			readings[i].value = task->min_flt + task->maj_flt;
		else if (source == SOURCE_MINOR_FAULTS)
			readings[i].value = task->min_flt;
		else if (source == SOURCE_MAJOR_FAULTS)
			readings[i].value = task->maj_flt;
		else if (source == SOURCE_CONTEXT_SWITCHES)
			readings[i].value = switches_of(task);
		else if (source == SOURCE_MIGRATIONS)
			readings[i].value = task->se.nr_migrations;
		else if (source == SOURCE_CPU_TIME)
			readings[i].value = thread->clocks.cpu_ns;
		else if (source == SOURCE_HARDWARE_EVENT || upsets != counters->upsets)
			read_perf_event(&counters->offsets[i], i, &readings[i]);
	}
	counters->upsets = upsets;
}

/* Call it once the call has its start time. */
__noinline int start_counts(struct thread *thread, struct open_call *call)
{
	struct thread_counters *counters = bpf_task_storage_get(
		&thread_counters, bpf_get_current_task_btf(), NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
	struct call_start *start;

	if (!thread || !call || !counters)
		return 0;
	start = &counters->starts[call->depth & (NEAR_STARTS - 1)];
	if (start->key.start_ns)
		bpf_map_update_elem(&far_starts, &start->key, start, BPF_ANY);
	start->key = (struct start_key){ call->start.wall_ns, thread->tid, call->depth };
	read_counters(thread, counters);
	for_each_counter(i) start->readings[i] = counters->now[i];
	return 0;
}

/* Leaves the changes in the thread's `counts`. */
__noinline int end_counts(struct thread *thread, struct open_call *call, __u32 flags)
{
	struct thread_counters *counters =
		bpf_task_storage_get(&thread_counters, bpf_get_current_task_btf(), NULL, 0);
	struct call_start *start;
	bool is_far;

	if (!thread || !call)
		return 0;
	thread->counts.unread = (1U << counter_count) - 1;
	if (!counters)
		return 0;
	read_counters(thread, counters);
	start = &counters->starts[call->depth & (NEAR_STARTS - 1)];
	is_far = start->key.start_ns != call->start.wall_ns || start->key.depth != call->depth;
	if (is_far) {
		counters->sought =
			(struct start_key){ call->start.wall_ns, thread->tid, call->depth };
		start = bpf_map_lookup_elem(&far_starts, &counters->sought);
		if (!start)
			return 0;
	}
	for_each_counter(i)
	{
		thread->counts.values[i] = counters->now[i].value - start->readings[i].value;
		/* Without a branch, which would double the verifier's work for each counter. */
		__u64 gaps = counters->now[i].gaps ^ start->readings[i].gaps;

		thread->counts.unread ^= (~(gaps | -gaps) >> 63) << i;
	}
	if (flags & COUNTS_UNKNOWN)
		thread->counts.unread = (1U << counter_count) - 1;
	if (is_far)
		bpf_map_delete_elem(&far_starts, &start->key);
	else
		start->key.start_ns = 0;
	return 0;
}

/* Puts the thread's `counts` after the first `count` values of a record. */
static __always_inline void append_counts(struct sampled_record *record, __u64 count,
					  const struct thread *thread)
{
	for_each_counter(i)
	{
		__u64 at = count + i;

		barrier_var(at);
		if (at < MAX_RECORD_VALUES)
			record->values[at] = thread->counts.values[i];
	}
	record->unread = (record->unread & ((1U << count) - 1)) | thread->counts.unread << count;
	record->strings &= (1U << count) - 1;
	record->value_count = count + counter_count;
}

/* Inlined, its sums would be moved before the test for NULL, which the verifier refuses. */
static __noinline void settle(struct thread_counters *counters, __u32 counter, __u64 value)
{
	if (!counters)
		return;
	counters->offsets[counter].value += value;
	counters->offsets[counter].gaps--;
}

SEC("tp_btf/sched_switch")
int count_at_switch(__u64 *arguments)
{
	struct thread_counters *leaving =
		bpf_task_storage_get(&thread_counters, (struct task_struct *)arguments[1], NULL, 0);
	struct thread_counters *arriving =
		bpf_task_storage_get(&thread_counters, (struct task_struct *)arguments[2], NULL, 0);

	if (!leaving) {
		/* The verifier refuses two pointers joined by `or`. */
		barrier();
		if (!arriving)
			return 0;
	}
	for_each_counter(i)
	{
		__u64 value =
			counter_sources[i] >= SOURCE_SOFTWARE_EVENT ? read_cpu_event(i) : ~0ULL;

		if (is_error(value))
			continue;
		settle(leaving, i, value);
		settle(arriving, i, -value);
	}
	return 0;
}
