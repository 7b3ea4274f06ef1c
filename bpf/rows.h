/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
#pragma once

/* What becomes of a call that has ended: a row, or a count. */

#include "counters.h"
#include "records.h"
#include "samples.h"
#include "state.h"

/* Not a row's flags: the call is counted as lost, but its samples must still be freed. */
#define CALL_IS_LOST (1 << 16)
#define CALL_IS_CUT (1 << 17)

static __always_inline void count_lost_call(__u32 flags)
{
	count_loss(metering && (flags & CALL_IS_CUT) ? LOSS_CUT_BY_BUDGET : LOSS_PROBES_CHANGED);
}

static __always_inline bool is_too_quick(const struct thread *thread, const struct open_call *call)
{
	/* The last function is the calibration, which needs its rows. */
	return slower_than_ns && call->function != function_capacity - 1 &&
	       thread->clocks.wall_ns - call->start.wall_ns <= slower_than_ns;
}

/* What a tail jump leads to may be slow, but rows without a time would push out the slow ones. */
static __always_inline void count_quick_call(const struct open_call *call, __u32 flags)
{
	count_filtered(call->function);
	if (flags & CALL_ENDED_AT_TAIL_JUMP)
		count_loss(LOSS_FILTERED_AT_TAIL_JUMP);
}

/* Written in the buffer itself, which takes a size that the verifier knows. */
static __always_inline void emit_few_integers(const struct thread *thread,
					      const struct open_call *call, __u64 return_value,
					      __u32 flags, const struct call_samples *samples,
					      __u32 count)
{
	const __u64 bytes = __builtin_offsetof(struct sampled_record, values[FEW_VALUES]);
	void *ring = this_ring();
	struct sampled_record *record = ring ? bpf_ringbuf_reserve(ring, bytes, 0) : NULL;

	if (!record) {
		count_loss(LOSS_BUFFER_FULL);
		return;
	}
	fill_call(&record->call, thread, call, return_value, flags);
	record->call.head.kind = RECORD_SAMPLED_CALL;
	record->unread = samples->unread;
	record->strings = 0;
	record->value_count = count;
	__builtin_memcpy(record->values, samples->slots, FEW_VALUES * sizeof(record->values[0]));
	submit(ring, record, bytes);
}

/* Returns false if the samples are gone; the call's columns are then all unread. */
__noinline int emit_sampled_call(struct thread *thread, struct open_call *call, __u64 return_value,
				 __u32 flags)
{
	const struct function_program *program = call ? program_of(call->function) : NULL;
	struct sampler *sampler = this_sampler();
	struct call_samples *samples;

	if (!thread || !program || !sampler)
		return false;
	sampler->id = call->samples_id;
	samples = samples_of(sampler, sampler->id);
	if (!samples)
		return false;
	if (samples->is_step &&
	    (thread->site.key.goroutine || sampler->id >> ID_TID_SHIFT == thread->tid))
		thread->iteration = samples->outer_iteration;
	if ((flags & program->misses_mark_if) && was_mark_due(program, samples))
		count_loss(LOSS_MARK_WITHOUT_RETURN);

	if (flags & CALL_IS_LOST) {
		count_lost_call(flags);
	} else if (samples->is_filtered) {
		count_filtered(call->function);
	} else if (is_too_quick(thread, call)) {
		count_quick_call(call, flags);
	} else if (!counter_count && !samples->strings && program->column_count <= FEW_VALUES) {
		emit_few_integers(thread, call, return_value, flags, samples,
				  program->column_count);
	} else {
		fill_call(&sampler->record.call, thread, call, return_value, flags);
		sampler->record.call.head.kind = RECORD_SAMPLED_CALL;
		fill_values(sampler, samples, 0, program->column_count);
		if (counter_count)
			append_counts(&sampler->record, sampler->record.value_count, thread);
		if (!send_record(&sampler->record))
			count_loss(LOSS_BUFFER_FULL);
	}
	free_samples(sampler, samples);
	return true;
}

/* For a call whose only values are its counters. */
__noinline int emit_counted_call(struct thread *thread, struct open_call *call, __u64 return_value,
				 __u32 flags)
{
	__u64 bytes =
		__builtin_offsetof(struct sampled_record, values) + counter_count * sizeof(__u64);
	struct sampled_record *record;
	void *ring = this_ring();

	if (!thread || !call)
		return 0;
	record = ring ? bpf_ringbuf_reserve(ring, bytes, 0) : NULL;
	if (!record) {
		count_loss(LOSS_BUFFER_FULL);
		return 0;
	}
	fill_call(&record->call, thread, call, return_value, flags);
	record->call.head.kind = RECORD_SAMPLED_CALL;
	append_counts(record, 0, thread);
	submit(ring, record, bytes);
	return 0;
}

/* The call ends at the thread's clocks as they stand. */
static __always_inline void emit_call(struct thread *thread, struct open_call *call,
				      __u64 return_value, __u32 flags)
{
	struct call_record *record;
	void *ring;

	if (metering && !gate_count_end(call->function, call->start.wall_ns))
		flags |= CALL_IS_LOST | CALL_IS_CUT;
	if (counter_count)
		end_counts(thread, call, flags);
	if (sampling && call->samples_id && emit_sampled_call(thread, call, return_value, flags))
		return;
	if (flags & CALL_IS_LOST) {
		count_lost_call(flags);
		return;
	}
	if (is_too_quick(thread, call)) {
		count_quick_call(call, flags);
		return;
	}
	if (counter_count) {
		emit_counted_call(thread, call, return_value, flags);
		return;
	}
	ring = this_ring();
	record = ring ? bpf_ringbuf_reserve(ring, sizeof(*record), 0) : NULL;
	if (!record) {
		count_loss(LOSS_BUFFER_FULL);
		return;
	}
	fill_call(record, thread, call, return_value, flags);
	submit(ring, record, sizeof(*record));
}

/* For a call that is found to be over, though its end was not seen. */
static __always_inline void emit_unseen_end(struct thread *thread, struct open_call *call,
					    __u32 flags)
{
	if (call->start.wall_ns < thread->relinked_ns)
		flags |= CALL_IS_LOST;
	emit_call(thread, call, 0, flags | CALL_END_IS_UPPER_BOUND);
}
