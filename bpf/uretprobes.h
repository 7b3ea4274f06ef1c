/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
#pragma once

/* Calls whose return is caught by a uretprobe: the hot path. */

#include "branches.h"
#include "clocks.h"
#include "frames.h"
#include "interpreter.h"
#include "threads.h"
#include "x86.h"

/* What a session's program tells the kernel at an entry. */
enum {
	CATCH_RETURN = 0,
	LEAVE_RETURN_ALONE = 1,
};

static __always_inline bool is_revoked(union uretprobe_cookie cookie)
{
	return cookie.evidence_round && cookie.evidence_round <= controls.revoked_rounds;
}

static __always_inline int unwind_frames_to(struct thread *thread, __u64 slot)
{
	struct place *place = locate_on_thread(thread, slot);
	int depth;

	if (place->innermost.slot == slot)
		place->key.at = place->innermost;
	depth = unwind_frames(thread, place);
	thread->innermost = place->innermost;
	return depth;
}

/* For an entry inside calls under exit sites. Returns the depth inside them. */
__noinline int enter_among_frames(struct thread *thread, __u64 slot)
{
	struct site_frame *frame;
	int depth;

	if (!thread)
		return 0;
	depth = unwind_frames_to(thread, slot);
	frame = claim_slot(thread, &thread->site);
	if (!frame)
		return depth;
	if (frame->state == FRAME_JUMPED ||
	    (frame->state == FRAME_CONTINUED && !is_overwritten(slot, 0))) {
		frame->state = FRAME_CONTINUED;
		thread->innermost = thread->site.key.at;
		return (int)frame->call.depth + 1;
	}
	if (thread->site.stack_mode != STACK_MODE_COPIED)
		abandon_slot(thread, &thread->site.key, frame, 0);
	return depth;
}

/* Closes the calls under exit sites that were left inside the returning one. */
__noinline int unwind_frames_inside(struct thread *thread, __u64 slot)
{
	if (!thread)
		return 0;
	unwind_frames_to(thread, slot);
	/* A caller that jumped here shares the slot, and is not over yet. */
	if (claim_slot(thread, &thread->site))
		thread->innermost = thread->site.key.at;
	return 0;
}

/* Closes a call under exit sites that ended by jumping to the one that has just returned. */
__noinline int close_tail_caller(struct thread *thread, __u64 value)
{
	struct pending_return *pending;
	struct site_frame *frame;
	struct frame_key key;

	if (!thread)
		return 0;
	key = (struct frame_key){ .pid = thread->pid, .at = thread->innermost };
	frame = bpf_map_lookup_elem(&site_frames, &key);
	pending = innermost_pending(thread);
	if (!frame || frame->state != FRAME_CONTINUED ||
	    (pending && pending->slot == key.at.slot && pending->call.depth > frame->call.depth))
		return 0;
	thread->innermost = frame->parent;
	if (sampling)
		sample_returns_in_slot(thread, &key, value);
	thread->ending = (struct ending){ .return_value = value, .was_seen = true };
	return close_slot(thread, &key);
}

/* The depth of a call entered at `slot`, once the calls that are over have been closed. */
static __always_inline __u32 settle_depth(struct task_struct *task, struct thread *thread,
					  __u64 slot)
{
	struct pending_return *pending = innermost_pending(thread);
	__u32 among_frames, among_pending;

	if (!thread->innermost.slot) {
		if (!pending)
			return 0;
		if (!is_left_behind(pending->slot, slot) && !has_lost_trampoline(pending))
			return pending->call.depth + 1;
	}
	advance_clocks(task, thread, now_ns(), false);
	unwind_pending(thread, slot, true);
	among_frames = enter_among_frames(thread, slot);
	among_pending = depth_inside_pending(thread);
	return among_frames > among_pending ? among_frames : among_pending;
}

/* Reasons, known only now, not to replace this call's return address. */
static __always_inline bool should_decline(struct task_struct *task, struct thread *thread,
					   union uretprobe_cookie cookie, __u64 slot)
{
	struct pending_return *pending = innermost_pending(thread);

	if (cookie.evidence_round && thread->code_unjudged) {
		count_loss(LOSS_CODE_UNJUDGED);
		return true;
	}
	/* From a signal stack above them, the kernel would drop the thread's pending returns. */
	if ((pending && pending->slot < slot) ||
	    (seccomp_blocks_uretprobe && bpf_core_field_exists(task->seccomp.mode) &&
	     task->seccomp.mode)) {
		count_loss(LOSS_UNSAFE_THREAD);
		return true;
	}
	return false;
}

static __always_inline int lose_call(struct pt_regs *regs, struct thread *thread, __u32 function)
{
	skip_iteration(thread, function);
	branch_at_lost_entry(regs, thread, function);
	return LEAVE_RETURN_ALONE;
}

static __always_inline int enter(struct pt_regs *regs, bool may_decline)
{
	union uretprobe_cookie cookie = { .bits = bpf_get_attach_cookie(regs) };
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 slot = stack_pointer(regs);
	struct pending_return *pending;
	struct thread *thread;
	__u64 index;
	__u32 depth;

	if (!controls.armed || is_revoked(cookie))
		return LEAVE_RETURN_ALONE;
	thread = traced_thread(task, gate_is_open(cookie.function), cookie.function);
	if (!thread)
		return LEAVE_RETURN_ALONE;
	/* In a pause too, or a call that was left here would take this one's return. */
	depth = settle_depth(task, thread, slot);
	if (!gate_is_open(cookie.function)) {
		branch_at_untaken_entry(thread, cookie.function);
		return LEAVE_RETURN_ALONE;
	}
	count_entry(cookie.function);
	if (may_decline && should_decline(task, thread, cookie, slot))
		return lose_call(regs, thread, cookie.function);

	index = thread->pending_count;
	barrier_var(index);
	if (index >= MAX_PENDING_RETURNS || task->utask->depth >= MAX_PENDING_RETURNS) {
		count_loss(LOSS_NESTED_TOO_DEEP);
		return lose_call(regs, thread, cookie.function);
	}
	pending = &thread->pending[index];
	pending->slot = slot;
	pending->call.function = cookie.function;
	pending->call.depth = depth;
	sample_entry(regs, thread, &pending->call, slot, index);
	read_clocks_last(task, thread, !depth && !index);
	pending->call.start = thread->clocks;
	if (counter_count)
		start_counts(thread, &pending->call);
	barrier();
	thread->pending_count++;
	branch_at_entry(regs, thread, cookie.function);
	return CATCH_RETURN;
}

static __always_inline void leave(struct pt_regs *regs)
{
	__u64 wall_ns = now_ns();
	union uretprobe_cookie cookie = { .bits = bpf_get_attach_cookie(regs) };
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 slot = stack_pointer(regs) - RETURN_ADDRESS_BYTES;
	struct pending_return *pending;
	struct thread *thread;

	thread = controls.armed ? traced_thread(task, false, 0) : NULL;
	if (!thread || (cookie.link_tag && cookie.link_tag != thread->link_tag))
		return;
	advance_clocks(task, thread, wall_ns, false);
	if (thread->innermost.slot)
		unwind_frames_inside(thread, slot);
	pending = innermost_pending(thread);
	if (pending && pending->slot != slot) {
		unwind_pending(thread, slot, false);
		pending = innermost_pending(thread);
	}
	if (!pending || pending->slot != slot || pending->call.function != cookie.function) {
		if (!is_revoked(cookie) && !gate_was_closed(cookie.function))
			count_loss(LOSS_RETURN_WITHOUT_ENTRY);
		return;
	}
	branch_at_return(regs, thread, cookie.function);
	sample_return(thread, &pending->call, return_value(regs));
	emit_call(thread, &pending->call, return_value(regs), 0);
	thread->pending_count--;
	if (thread->innermost.slot == slot)
		close_tail_caller(thread, return_value(regs));
}

__noinline int charge_end(__u64 cookie_bits, int is_entry)
{
	union uretprobe_cookie cookie = { .bits = cookie_bits };
	__u64 elapsed_ns = meter_elapsed();
	const struct thread *thread;

	if (is_entry)
		return meter_add(cookie.function, elapsed_ns + gate_entry_ns(cookie.function));
	/* Perf events run the return program of every process's link. */
	if (cookie.link_tag) {
		thread = bpf_task_storage_get(&threads, bpf_get_current_task_btf(), NULL, 0);
		if (!thread || thread->link_tag != cookie.link_tag)
			return meter_add(cookie.function, elapsed_ns);
	}
	return meter_add(cookie.function, elapsed_ns + meter.return_ns);
}

static __always_inline int metered_enter(struct pt_regs *regs, bool may_decline)
{
	int verdict;

	meter_start();
	verdict = enter(regs, may_decline);
	if (metering)
		charge_end(bpf_get_attach_cookie(regs), true);
	return verdict;
}

static __always_inline void metered_leave(struct pt_regs *regs)
{
	meter_start();
	leave(regs);
	if (metering)
		charge_end(bpf_get_attach_cookie(regs), false);
}

SEC("uprobe")
int on_entry(struct pt_regs *regs)
{
	metered_enter(regs, false);
	return 0;
}

SEC("uprobe")
int on_return(struct pt_regs *regs)
{
	metered_leave(regs);
	return 0;
}

/* From Linux 6.13, one program serves both ends and may decline the return probe for a call. */
SEC("uprobe")
int on_session(struct pt_regs *regs)
{
	/* The kfunc that tells the ends apart differs between kernels; this does not. */
	if (instruction_pointer(regs) == bpf_get_func_ip(regs))
		return metered_enter(regs, true) == CATCH_RETURN ? CATCH_RETURN
								 : LEAVE_RETURN_ALONE;
	metered_leave(regs);
	return 0;
}
