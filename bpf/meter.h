/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
#pragma once

/* Under a budget: what each function's probes have cost, and whether its calls are being taken. */

#include "vmlinux.h"

#include <bpf/bpf_helpers.h>

#include "gates.h"

/* Any longer, and the program was preempted. */
#define LONGEST_RUN_NS 50000

const volatile bool metering;

struct meter meter __attribute__((aligned(64)));

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, struct gate);
} gates SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 4096);
} meter_alarms SEC(".maps");

/* When this CPU's latest program began. Its stack has no room for that. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u64);
} run_starts SEC(".maps");

/* NULL without a budget. */
static __always_inline struct gate *gate_of(__u32 function)
{
	return metering ? bpf_map_lookup_elem(&gates, &function) : NULL;
}

static __always_inline bool gate_is_open(__u32 function)
{
	const struct gate *gate = gate_of(function);

	return !gate || !gate->is_closed;
}

/* Then calls that were never taken may be seen to return. */
static __always_inline bool gate_was_closed(__u32 function)
{
	const struct gate *gate = gate_of(function);

	return gate && gate->was_closed;
}

/* Whether the function's probes have been out since this call began. */
static __always_inline bool gate_has_cut(__u32 function, __u64 start_ns)
{
	const struct gate *gate = gate_of(function);

	return gate && start_ns < gate->whole_since_ns;
}

static __always_inline void gate_count_entry(__u32 function)
{
	struct gate *gate = gate_of(function);

	if (gate)
		__sync_fetch_and_add(&gate->entered, 1);
}

/* Returns false, and counts nothing, for a call that was cut. */
static __always_inline bool gate_count_end(__u32 function, __u64 start_ns)
{
	struct gate *gate = gate_of(function);

	if (gate && start_ns < gate->whole_since_ns)
		return false;
	if (gate)
		__sync_fetch_and_add(&gate->ended, 1);
	return true;
}

__noinline int meter_add(__u32 function, __u64 cost_ns)
{
	struct gate *gate = gate_of(function);
	__u64 before;

	if (!gate)
		return 0;
	__sync_fetch_and_add(&gate->spent_ns, cost_ns);
	before = __sync_fetch_and_add(&meter.spent_ns, cost_ns);
	if (before < meter.alarm_at_ns && before + cost_ns >= meter.alarm_at_ns)
		bpf_ringbuf_output(&meter_alarms, &meter.spent_ns, sizeof(meter.spent_ns),
				   BPF_RB_FORCE_WAKEUP);
	return 0;
}

/* Due at every hit, even one that is otherwise ignored: the target has paid for the trap. */
static __always_inline void meter_charge(__u32 function, __u64 cost_ns)
{
	if (metering)
		meter_add(function, cost_ns);
}

/* The program's own time is measured, as expressions and cold caches defeat any calibration. */
static __always_inline void meter_start(void)
{
	__u32 only = 0;
	__u64 *start_ns = metering ? bpf_map_lookup_elem(&run_starts, &only) : NULL;

	if (start_ns)
		*start_ns = bpf_ktime_get_ns();
}

static __always_inline __u64 meter_elapsed(void)
{
	__u32 only = 0;
	const __u64 *start_ns = bpf_map_lookup_elem(&run_starts, &only);
	__u64 elapsed_ns = start_ns ? bpf_ktime_get_ns() - *start_ns : 0;

	return elapsed_ns < LONGEST_RUN_NS ? elapsed_ns : LONGEST_RUN_NS;
}

static __always_inline __u64 gate_entry_ns(__u32 function)
{
	const struct gate *gate = gate_of(function);

	return gate ? gate->entry_ns : 0;
}
