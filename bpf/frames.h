/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
#pragma once

/*
 * Open calls, and finding those that were left without returning.
 *
 * A call is known by its slot: the address of its return address. Calls under a uretprobe stand in
 * an array in their thread. Calls under exit sites stand in a hash table, as a coroutine may finish
 * one on another thread, and each links to the call around it.
 */

#include "interpreter.h"
#include "rows.h"
#include "state.h"

/* Frames past these are found later: when their slot is reused, or at the end. */
#define MAX_FRAMES_UNWOUND 1024
#define MAX_TAIL_CALLS 15

/* With coroutines, frames further apart than this are taken to be on different stacks. */
#define SAME_STACK_BYTES 16000

/* The red zone, the saved context and the oldest kind of floating-point state. */
#define MIN_SIGNAL_FRAME_BYTES 1024

/* The slot of a thread that is ending: above every frame. */
#define SLOT_OUTERMOST (~0ULL)

static __always_inline bool on_signal_stack(struct task_struct *task, __u64 slot)
{
	return slot - task->sas_ss_sp < task->sas_ss_size;
}

/* Whether a thread with one stack can be at `slot` only by having left the frame. */
static __always_inline bool is_left_behind(__u64 frame_slot, __u64 slot)
{
	struct task_struct *task = bpf_get_current_task_btf();
	bool frame_in_handler = on_signal_stack(task, frame_slot);

	if (frame_in_handler != on_signal_stack(task, slot))
		return frame_in_handler;
	return frame_slot < slot;
}

static __always_inline __u64 uretprobe_trampoline(struct task_struct *task)
{
	return task->mm->uprobes_state.xol_area->vaddr;
}

static __always_inline bool is_overwritten(__u64 address, __u64 return_address)
{
	__u64 value;

	if (bpf_probe_read_user(&value, sizeof(value), (void *)address))
		return false;
	return value != return_address && value != uretprobe_trampoline(bpf_get_current_task_btf());
}

/* Calls under a uretprobe */

static __always_inline struct pending_return *pending_at(struct thread *thread, __u64 index)
{
	barrier_var(index);
	if (index >= MAX_PENDING_RETURNS)
		return NULL;
	/* Or the compiler does the sum before the test, which older verifiers refuse. */
	barrier_var(index);
	return &thread->pending[index];
}

static __always_inline struct pending_return *innermost_pending(struct thread *thread)
{
	return pending_at(thread, thread->pending_count - 1ULL);
}

/* A live call's slot holds the trampoline. */
static __always_inline bool has_lost_trampoline(const struct pending_return *pending)
{
	return is_overwritten(pending->slot, uretprobe_trampoline(bpf_get_current_task_btf()));
}

/*
 * The trampoline itself writes over the slot, a few instructions before the return is reported. A
 * signal can come in between, so the slot proves nothing to code that may be a handler.
 */
static __always_inline bool may_be_in_handler(__u64 frame_slot, __u64 slot)
{
	return frame_slot - slot >= MIN_SIGNAL_FRAME_BYTES;
}

static __always_inline bool is_pending_over(const struct pending_return *pending, __u64 slot,
					    bool is_entry)
{
	if (is_left_behind(pending->slot, slot))
		return true;
	return is_entry && !may_be_in_handler(pending->slot, slot) && has_lost_trampoline(pending);
}

/* The depth inside the innermost pending call that is still running. */
__noinline int depth_inside_pending(struct thread *thread)
{
	for (__u32 outward = 1; thread && outward <= MAX_PENDING_RETURNS; outward++) {
		const struct pending_return *pending =
			pending_at(thread, thread->pending_count - outward);

		if (!pending)
			break;
		if (!has_lost_trampoline(pending))
			return (int)pending->call.depth + 1;
	}
	return 0;
}

__noinline int unwind_one_pending(struct thread *thread, __u64 slot, int is_entry)
{
	struct pending_return *pending = thread ? innermost_pending(thread) : NULL;

	if (!pending || !is_pending_over(pending, slot, is_entry))
		return false;
	emit_unseen_end(thread, &pending->call, CALL_RAISED);
	thread->pending_count--;
	return true;
}

__noinline int unwind_pending(struct thread *thread, __u64 slot, int is_entry)
{
	for (int i = 0; i < MAX_PENDING_RETURNS; i++)
		if (!unwind_one_pending(thread, slot, is_entry))
			break;
	return 0;
}

/* Calls under exit sites */

/* Before Linux 6.2, a map's key cannot be memory that was passed to a global function. */
static __always_inline struct site_frame *find_frame(const struct frame_key *key)
{
	struct frame_key copy = *key;

	return bpf_map_lookup_elem(&site_frames, &copy);
}

static __always_inline long store_frame(const struct frame_key *key, const struct site_frame *frame)
{
	struct frame_key copy = *key;

	return bpf_map_update_elem(&site_frames, &copy, frame, BPF_ANY);
}

static __always_inline long delete_frame(const struct frame_key *key)
{
	struct frame_key copy = *key;

	return bpf_map_delete_elem(&site_frames, &copy);
}

static __always_inline struct place *locate_on_thread(struct thread *thread, __u64 slot)
{
	struct place *place = &thread->site;

	*place = (struct place){};
	place->key.pid = thread->pid;
	place->key.at.slot = slot;
	place->innermost = thread->innermost;
	place->stack_mode = controls.stack_mode;
	/* Code that nobody has looked at yet may switch stacks. */
	if (thread->code_unjudged && place->stack_mode == STACK_MODE_PLAIN)
		place->stack_mode = STACK_MODE_SWITCHED;
	return place;
}

/*
 * Before Linux 6.16, a thread's exit is announced after it can be joined, so a new thread may have
 * its stack while its frames are being closed. Each frame goes to the first to claim it.
 */
static __always_inline bool claim_frame(struct site_frame *frame, __u32 from, __u32 to)
{
	return from != KEEPER_IS_ENDING &&
	       __sync_val_compare_and_swap(&frame->keeper, from, to) == from;
}

/* A key that an ending thread is about to delete cannot be used, so it gets this thread's id. */
__noinline int claim_slot_or_step_aside(struct thread *thread, struct place *place)
{
	struct site_frame *frame;
	struct frame_key aside;

	if (!thread || !place)
		return 0;
	aside = place->key;
	aside.at.registers = thread->tid;
	if (!thread->has_set_frames_aside || !find_frame(&aside)) {
		frame = find_frame(&place->key);
		if (!frame || claim_frame(frame, READ_ONCE(frame->keeper), thread->tid))
			return 0;
	}
	thread->has_set_frames_aside = true;
	place->key.at = aside.at;
	return 0;
}

/* The frame in the slot of the hit, if any. Corrects the key, for a new frame too. */
static __always_inline struct site_frame *claim_slot(struct thread *thread, struct place *place)
{
	struct site_frame *frame = find_frame(&place->key);

	if (frame ? frame->keeper == thread->tid : !thread->has_set_frames_aside)
		return frame;
	claim_slot_or_step_aside(thread, place);
	return find_frame(&place->key);
}

/* Also finds a frame made before the stacks were known to be copied, and corrects the key. */
static __always_inline struct site_frame *frame_at(struct thread *thread, struct place *place)
{
	__u64 registers = place->key.at.registers;
	struct site_frame *frame;

	if (place->stack_mode != STACK_MODE_COPIED)
		return claim_slot(thread, place);
	frame = find_frame(&place->key);
	if (frame)
		return frame;
	place->key.at.registers = 0;
	frame = find_frame(&place->key);
	if (frame && frame->registers == place->registers)
		return frame;
	place->key.at.registers = registers;
	return NULL;
}

static __always_inline struct site_frame *innermost_frame(const struct place *place,
							  struct frame_key *key)
{
	*key = place->key;
	key->at = place->innermost;
	return key->at.slot ? bpf_map_lookup_elem(&site_frames, key) : NULL;
}

/* Emits the frame at `key` with the thread's `ending`, unless another thread has just done so. */
__noinline int close_frame(struct thread *thread, struct frame_key *key)
{
	struct site_frame *stored = key ? find_frame(key) : NULL;
	__u32 flags;

	if (!thread || !stored)
		return 0;
	thread->closing = stored->call;
	flags = thread->ending.flags | stored->uncertain * CALL_PAIRING_UNCERTAIN |
		stored->exit_trap << CALL_TRAP_SHIFT;
	if (stored->tid != thread->tid)
		flags |= CALL_CPU_UNKNOWN;
	/* Its tail callee may have returned in a pause. */
	if (metering && meter.has_paused && stored->state == FRAME_CONTINUED &&
	    (flags & CALL_RAISED))
		flags ^= CALL_RAISED | CALL_ENDED_AT_TAIL_JUMP;
	if (metering && stored->is_ignored) {
		delete_frame(key);
		return 0;
	}
	if (delete_frame(key))
		return 0;
	if (thread->ending.was_seen)
		emit_call(thread, &thread->closing, thread->ending.return_value, flags);
	else
		emit_unseen_end(thread, &thread->closing, flags);
	return 0;
}

/* Closes the newest frame in a slot, and those that ended by jumping to it. */
__noinline int close_slot(struct thread *thread, struct frame_key *newest)
{
	struct site_frame *frame = newest ? find_frame(newest) : NULL;
	struct frame_key key;

	if (!frame)
		return 0;
	key = *newest;
	key.level = frame->levels_below;
	close_frame(thread, newest);
	for (int i = 0; i <= MAX_TAIL_CALLS && key.level; i++, key.level--) {
		frame = bpf_map_lookup_elem(&site_frames, &key);
		if (frame && frame->state != FRAME_CONTINUED) {
			/*
			 * Another coroutine's, on a copy of the same stack: it is the newest now.
			 */
			store_frame(newest, frame);
			bpf_map_delete_elem(&site_frames, &key);
			break;
		}
		close_frame(thread, &key);
	}
	return 0;
}

/* Runs the return programs of the frames that close_slot() is about to close. */
__noinline int sample_returns_in_slot(struct thread *thread, struct frame_key *newest, __u64 value)
{
	struct site_frame *frame = newest ? find_frame(newest) : NULL;
	struct frame_key key;

	if (!thread || !frame)
		return 0;
	key = *newest;
	key.level = frame->levels_below;
	sample_return(thread, &frame->call, value);
	for (int i = 0; i <= MAX_TAIL_CALLS && key.level; i++, key.level--) {
		frame = bpf_map_lookup_elem(&site_frames, &key);
		if (!frame || frame->state != FRAME_CONTINUED)
			break;
		sample_return(thread, &frame->call, value);
	}
	return 0;
}

static __always_inline struct ending unseen_ending(const struct site_frame *frame, __u32 flags)
{
	/* A tail callee that was never seen to start may well have returned. */
	flags |= frame->state == FRAME_JUMPED ? CALL_ENDED_AT_TAIL_JUMP : CALL_RAISED;
	return (struct ending){ .flags = flags };
}

static __always_inline void abandon_slot(struct thread *thread, struct frame_key *key,
					 const struct site_frame *frame, __u32 flags)
{
	thread->ending = unseen_ending(frame, flags);
	close_slot(thread, key);
}

enum frame_fate {
	FATE_ENCLOSING,
	FATE_LEFT,
	FATE_APART, /* on another stack, or in the very slot of the hit: not to be closed here */
};

static __always_inline enum frame_fate judge_frame(const struct site_frame *frame, __u64 slot,
						   const struct place *place)
{
	__u64 here = place->key.at.slot;

	if (slot == here)
		return FATE_APART;
	if (place->stack_mode == STACK_MODE_PLAIN &&
	    (place->key.goroutine ? slot < here : is_left_behind(slot, here)))
		return FATE_LEFT;
	/* Its tail callee may be under a uretprobe, whose trampoline writes over the slot. */
	if (!(frame->state == FRAME_CONTINUED && may_be_in_handler(slot, here)) &&
	    is_overwritten(slot + place->stack_top, frame->return_address))
		return place->stack_mode == STACK_MODE_COPIED ? FATE_APART : FATE_LEFT;
	if (place->stack_mode != STACK_MODE_PLAIN && slot - here > SAME_STACK_BYTES)
		return FATE_APART;
	return FATE_ENCLOSING;
}

__noinline int unwind_one_frame(struct thread *thread, struct place *place)
{
	struct site_frame *frame;
	enum frame_fate fate;
	struct frame_key key;

	if (!thread || !place)
		return false;
	frame = innermost_frame(place, &key);
	if (!frame) {
		place->innermost.slot = 0;
		return false;
	}
	fate = judge_frame(frame, key.at.slot, place);
	if (fate == FATE_ENCLOSING)
		return false;
	place->innermost = frame->parent;
	if (fate == FATE_LEFT && (place->key.at.slot != SLOT_OUTERMOST ||
				  claim_frame(frame, thread->tid, KEEPER_IS_ENDING)))
		abandon_slot(thread, &key, frame, 0);
	return true;
}

/* Leaves `innermost` at the frame around the hit's own slot, and returns the depth inside it. */
__noinline int unwind_frames(struct thread *thread, struct place *place)
{
	struct site_frame *frame;
	struct frame_key key;

	if (!place)
		return 0;
	for (int i = 0; i < MAX_FRAMES_UNWOUND; i++) {
		if (unwind_one_frame(thread, place))
			continue;
		frame = innermost_frame(place, &key);
		return frame ? (int)frame->call.depth + 1 : 0;
	}
	place->innermost.slot = 0;
	return 0;
}
