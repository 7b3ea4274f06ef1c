/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
#pragma once

/* Writing records to this CPU's ring buffer. */

#include "state.h"

#define RECORD_STRIDE (sizeof(struct record) + BPF_RINGBUF_HDR_SZ)

static __always_inline void *this_ring(void)
{
	__u32 cpu = bpf_get_smp_processor_id();

	return bpf_map_lookup_elem(&rings, &cpu);
}

/* A wake-up costs more than the rest of a call, so only one record in thousands sends one. */
static __always_inline void submit(void *ring, struct record *record)
{
	bool crossed = (bpf_ringbuf_query(ring, BPF_RB_PROD_POS) & wakeup_mask) < RECORD_STRIDE;

	bpf_ringbuf_submit(record, crossed ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}

/* The call ends at the thread's clocks as they stand. */
static __always_inline void emit_call(const struct thread *thread, const struct open_call *call,
				      __u64 return_value, __u32 flags)
{
	const struct clocks *end = &thread->clocks;
	void *ring = this_ring();
	struct record *record = ring ? bpf_ringbuf_reserve(ring, sizeof(*record), 0) : NULL;

	if (!record) {
		count_loss(LOSS_BUFFER_FULL);
		return;
	}
	record->kind = RECORD_CALL;
	record->pid = thread->pid;
	record->tid = thread->tid;
	record->function = call->function;
	record->depth = call->depth;
	record->flags = flags;
	record->start_ns = call->start.wall_ns;
	record->end_ns = end->wall_ns;
	record->start_cpu_ns = call->start.cpu_ns;
	record->end_cpu_ns = end->cpu_ns;
	record->runqueue_ns = end->runqueue_ns - call->start.runqueue_ns;
	record->blocked_ns = end->blocked_ns - call->start.blocked_ns;
	record->return_value = return_value;
	submit(ring, record);
}

/* For a call that is found to be over, though its end was not seen. */
static __always_inline void emit_unseen_end(const struct thread *thread,
					    const struct open_call *call, __u32 flags)
{
	if (call->start.wall_ns < thread->relinked_ns)
		count_loss(LOSS_PROBES_CHANGED);
	else
		emit_call(thread, call, 0, flags | CALL_END_IS_UPPER_BOUND);
}

static __always_inline void emit_thread_name(const struct thread *thread)
{
	void *ring = this_ring();
	struct record *record = ring ? bpf_ringbuf_reserve(ring, sizeof(*record), 0) : NULL;

	if (!record)
		return;
	record->kind = RECORD_THREAD_NAME;
	record->end_ns = now_ns();
	record->tid = thread->tid;
	bpf_get_current_comm(record->name, sizeof(record->name));
	submit(ring, record);
}
