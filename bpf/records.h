/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
#pragma once

/* Writing records to this CPU's ring buffer. */

#include "rings.h"
#include "state.h"

/* A wake-up costs more than the rest of a call, so only one record in thousands sends one. */
static __always_inline __u64 wakeup_flag(__u64 start_position, __u64 bytes)
{
	__u64 taken = (bytes + BPF_RINGBUF_HDR_SZ + 7) & ~7ULL;

	return (start_position & wakeup_mask) + taken > wakeup_mask ? BPF_RB_FORCE_WAKEUP
								    : BPF_RB_NO_WAKEUP;
}

/* For a record that was reserved. */
static __always_inline void submit(void *ring, void *record, __u64 bytes)
{
	__u64 position = bpf_ringbuf_query(ring, BPF_RB_PROD_POS) - bytes - BPF_RINGBUF_HDR_SZ;

	bpf_ringbuf_submit(record, wakeup_flag(position, bytes));
}

/* For a record whose size varies. Returns false if there is no room. */
static __always_inline bool output(void *record, __u64 bytes)
{
	void *ring = this_ring();

	return ring &&
	       !bpf_ringbuf_output(ring, record, bytes,
				   wakeup_flag(bpf_ringbuf_query(ring, BPF_RB_PROD_POS), bytes));
}

static __always_inline void fill_head(struct record_head *head, const struct thread *thread,
				      __u64 iteration, __u32 flags)
{
	head->pid = thread->pid;
	head->tid = thread->tid;
	head->iteration = iteration - 1;
	head->flags = flags | (iteration ? CALL_IN_ITERATION : 0);
}

/* The call ends at the thread's clocks as they stand. */
static __always_inline void fill_call(struct call_record *record, const struct thread *thread,
				      const struct open_call *call, __u64 return_value, __u32 flags)
{
	const struct clocks *end = &thread->clocks;

	fill_head(&record->head, thread, sampling ? call->iteration : 0, flags);
	record->head.kind = RECORD_CALL;
	record->head.function = call->function;
	record->head.depth = call->depth;
	record->head.end_ns = end->wall_ns;
	record->start_ns = call->start.wall_ns;
	record->start_cpu_ns = call->start.cpu_ns;
	record->end_cpu_ns = end->cpu_ns;
	record->runqueue_ns = end->runqueue_ns - call->start.runqueue_ns;
	record->blocked_ns = end->blocked_ns - call->start.blocked_ns;
	record->return_value = return_value;
}

static __always_inline void emit_thread_name(const struct thread *thread)
{
	void *ring = this_ring();
	struct name_record *record = ring ? bpf_ringbuf_reserve(ring, sizeof(*record), 0) : NULL;

	if (!record)
		return;
	record->head.kind = RECORD_THREAD_NAME;
	record->head.end_ns = now_ns();
	record->head.tid = thread->tid;
	bpf_get_current_comm(record->name, sizeof(record->name));
	submit(ring, record, sizeof(*record));
}
