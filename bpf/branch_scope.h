/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
#pragma once

/* Whether a branch lies inside a call of a probed function. This closes no call. */

#include "branch_events.h"
#include "frames.h"
#include "meter.h"
#include "x86.h"

/* Calls that were left without returning stay listed until the next entry or exit. */
#define MAX_STALE_FRAMES 32

SPARSE_HASH(branch_callees, struct code_address, __u8, MAX_BRANCH_PROBES);

static __always_inline bool is_live(__u64 slot, __u64 return_address, __u64 stack)
{
	return !is_left_behind(slot, stack) && !is_overwritten(slot, return_address);
}

/* Then it may have returned unseen, and left its slot as it was. */
static __always_inline bool is_cut(const struct open_call *call)
{
	return gate_has_cut(call->function, call->start.wall_ns);
}

/* The index of the innermost pending call that is still running, or -1. */
__noinline int find_live_pending(struct thread *thread, __u64 stack)
{
	for (__u32 outward = 1; thread && outward <= MAX_PENDING_RETURNS; outward++) {
		const struct pending_return *pending;
		__u32 index;

		/* Or the compiler counts by `index`, in which the verifier sees no bound. */
		barrier_var(outward);
		index = thread->pending_count - outward;
		pending = pending_at(thread, index);
		if (!pending)
			break;
		if (!is_left_behind(pending->slot, stack) && !is_cut(&pending->call) &&
		    !has_lost_trampoline(pending))
			return (int)index;
	}
	return -1;
}

__noinline int is_inside_frames(struct thread *thread, __u64 stack, __u64 goroutine)
{
	struct frame_key key = { .goroutine = goroutine };
	const struct site_frame *frame;
	__u64 top = 0;

	if (!thread)
		return false;
	key.pid = thread->pid;
	if (goroutine) {
		frame = bpf_map_lookup_elem(&site_frames, &key);
		if (!frame || bpf_probe_read_user(&top, sizeof(top),
						  (void *)(goroutine + GOROUTINE_STACK_TOP_OFFSET)))
			return false;
		key.at = frame->parent;
	} else {
		key.at = thread->innermost;
	}
	for (int i = 0; i < MAX_STALE_FRAMES && key.at.slot; i++) {
		__u64 slot = key.at.slot + top;

		frame = bpf_map_lookup_elem(&site_frames, &key);
		if (!frame)
			break;
		if (!is_cut(&frame->call) && is_live(slot, frame->return_address, stack) &&
		    (goroutine || controls.stack_mode == STACK_MODE_PLAIN ||
		     slot - stack <= SAME_STACK_BYTES))
			return true;
		key.at = frame->parent;
	}
	return false;
}

__noinline int is_inside_tail(struct thread *thread, __u64 stack)
{
	if (!thread || !thread->branches.tail_slot)
		return false;
	if (!gate_has_cut(thread->branches.tail_function, thread->branches.tail_ns) &&
	    is_live(thread->branches.tail_slot, thread->branches.tail_return_address, stack))
		return true;
	thread->branches.tail_slot = 0;
	return false;
}

static __always_inline bool is_inside_call(const struct pt_regs *regs, struct thread *thread,
					   union branch_cookie cookie)
{
	__u64 stack = stack_pointer(regs);

	/* A goroutine's or coroutine's call may have begun on another thread. */
	if (!cookie.in_callee)
		return thread->pending_count || thread->innermost.slot || cookie.on_goroutine ||
		       controls.stack_mode != STACK_MODE_PLAIN;
	if (cookie.on_goroutine)
		return is_inside_frames(thread, stack, current_goroutine(regs));
	return find_live_pending(thread, stack) >= 0 || is_inside_frames(thread, stack, 0) ||
	       is_inside_tail(thread, stack);
}

/*
 * Exit sites end a row at a tail jump, where a uretprobe would wait for the callee. This keeps the
 * callee's branches in scope either way.
 */
__noinline int follow_way_out(struct thread *thread, __u64 slot, __u32 effect, __u32 function)
{
	if (!thread || (is_inside_tail(thread, slot) && thread->branches.tail_slot != slot))
		return 0;
	thread->branches.tail_slot = 0;
	thread->branches.tail_function = function;
	thread->branches.tail_ns = metering ? now_ns() : 0;
	if (effect == CALL_LEAVES_TO_CALLEE &&
	    !bpf_probe_read_user(&thread->branches.tail_return_address, RETURN_ADDRESS_BYTES,
				 (void *)slot))
		thread->branches.tail_slot = slot;
	return 0;
}

/* `target` is an address in the file. */
static __always_inline __u32 effect_of_jump(const struct computed_branch *branch, __u64 target)
{
	const struct code_address callee = { branch->file, target };

	if (branch->effect != CALL_MAY_LEAVE)
		return branch->effect;
	if (target >= branch->part_start && target < branch->part_end)
		return CALL_GOES_ON;
	return bpf_map_lookup_elem(&branch_callees, &callee) ? CALL_LEAVES_TO_CALLEE : CALL_LEAVES;
}
