/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
#pragma once

/* Calls whose end is caught by plain probes on each way out of the function. */

#include "branches.h"
#include "clocks.h"
#include "epilogues.h"
#include "frames.h"
#include "interpreter.h"
#include "threads.h"
#include "x86.h"

static __always_inline __u64 slot_address(const struct place *place)
{
	return place->key.at.slot + place->stack_top;
}

static __always_inline struct frame_key goroutine_head_key(const struct place *place)
{
	return (struct frame_key){
		.pid = place->key.pid,
		.goroutine = place->key.goroutine,
		.at.slot = SLOT_OF_GOROUTINE_HEAD,
	};
}

/* The thread takes on the goroutine's iteration, which store_innermost() hands back. */
static __noinline bool locate_on_goroutine(struct thread *thread, __u64 goroutine)
{
	struct place *place = &thread->site;
	struct site_frame *head;
	struct frame_key key;

	if (bpf_probe_read_user(&place->stack_top, sizeof(place->stack_top),
				(void *)(goroutine + GOROUTINE_STACK_TOP_OFFSET)))
		return false;
	place->key.goroutine = goroutine;
	place->key.at.slot -= place->stack_top;
	place->stack_mode = STACK_MODE_PLAIN;
	key = goroutine_head_key(place);
	head = bpf_map_lookup_elem(&site_frames, &key);
	place->innermost = head ? head->parent : (struct frame_link){};
	thread->iteration = head ? head->call.iteration : 0;
	return true;
}

static __always_inline bool locate(const struct pt_regs *regs, struct thread *thread,
				   union site_cookie cookie, __u32 exit_kind)
{
	struct place *place =
		locate_on_thread(thread, stack_pointer(regs) + cookie.stack_words * sizeof(long));

	place->result = return_value(regs);
	copy_callee_saved(regs, place->saved);
	if (exit_kind == EXIT_EARLY_RETURN && !foresee_return(regs, thread, cookie.bits))
		return false;
	if (cookie.on_goroutine)
		return locate_on_goroutine(thread, current_goroutine(regs));
	place->registers = hash_callee_saved(place->saved);
	if (place->stack_mode == STACK_MODE_COPIED)
		place->key.at.registers = place->registers;
	return true;
}

__noinline int store_innermost(struct thread *thread, struct place *place)
{
	struct site_frame head = {};
	struct site_frame *stored;
	struct frame_key key;

	if (!thread || !place)
		return 0;
	if (!place->key.goroutine) {
		thread->innermost = place->innermost;
		return 0;
	}
	key = goroutine_head_key(place);
	if (!place->innermost.slot && !thread->iteration) {
		bpf_map_delete_elem(&site_frames, &key);
		return 0;
	}
	head.parent = place->innermost;
	head.call.iteration = thread->iteration;
	stored = bpf_map_lookup_elem(&site_frames, &key);
	if (stored) {
		stored->parent = head.parent;
		stored->call.iteration = head.call.iteration;
	} else {
		bpf_map_update_elem(&site_frames, &key, &head, BPF_ANY);
	}
	return 0;
}

static __always_inline bool is_tail_call(const struct site_frame *older,
					 const struct site_frame *newer)
{
	/* It jumped to a function under a uretprobe, which has jumped here in turn. */
	if (older->state == FRAME_CONTINUED &&
	    newer->return_address == uretprobe_trampoline(bpf_get_current_task_btf()))
		return true;
	if (older->return_address != newer->return_address ||
	    (older->call.function == newer->call.function) != older->jumped_to_itself)
		return false;
	return older->state == FRAME_JUMPED ||
	       (older->shares_code && older->registers == newer->registers);
}

enum room {
	ROOM_NONE,
	ROOM_MADE,
	ROOM_ONCE_CLOSED, /* with the thread's `ending`; by the caller, to spare the stack */
};

/* Makes room for `newer` in a slot that may be taken. Returns an enum room. */
__noinline int share_slot(struct thread *thread, struct place *place, struct site_frame *newer)
{
	struct site_frame *older = place ? find_frame(&place->key) : NULL;
	struct frame_key below;

	if (!thread || !newer || !older)
		return ROOM_MADE;
	if (is_tail_call(older, newer)) {
		older->state = FRAME_CONTINUED;
		if (newer->call.depth <= older->call.depth)
			newer->call.depth = older->call.depth + 1;
	} else if (place->stack_mode == STACK_MODE_COPIED) {
		older->uncertain = true;
		newer->uncertain = true;
	} else {
		/* With coroutines, the older call may only have been moved out of the way. */
		bool doubt = place->stack_mode != STACK_MODE_PLAIN;

		newer->displaced_another = doubt;
		newer->uncertain = doubt && older->registers == newer->registers;
		thread->ending = unseen_ending(older, doubt ? CALL_PAIRING_UNCERTAIN : 0);
		return ROOM_ONCE_CLOSED;
	}
	below = place->key;
	below.level = older->levels_below + 1;
	newer->levels_below = below.level;
	/* On a thread's own stack, an ending thread may not have closed its frame there yet. */
	if (bpf_map_update_elem(&site_frames, &below, older,
				place->stack_mode == STACK_MODE_PLAIN ? BPF_NOEXIST : BPF_ANY))
		return ROOM_NONE;
	return ROOM_MADE;
}

/* Whether this hit of an entry site is only the next turn of a loop. */
__noinline int resumes_loop(struct thread *thread, struct place *place)
{
	struct site_frame *frame;

	if (!thread || !place)
		return false;
	frame = frame_at(thread, place);
	if (frame && frame->state == FRAME_LOOPING) {
		frame->state = FRAME_RUNNING;
		return true;
	}
	if (thread->looping_slot != place->key.at.slot)
		return false;
	thread->looping_slot = 0;
	return true;
}

__noinline int open_frame(struct thread *thread, struct place *place, __u64 cookie_bits, int depth)
{
	union site_cookie cookie = { .bits = cookie_bits };
	struct site_frame frame = {};
	enum room room;

	if (!thread || !place)
		return false;
	frame.call.depth = depth;
	frame.call.function = cookie.function;
	frame.call.start = thread->clocks;
	frame.parent = place->innermost;
	frame.registers = place->registers;
	frame.tid = thread->tid;
	frame.keeper = thread->tid;
	frame.shares_code = cookie.shares_code;
	frame.is_ignored = metering && place->is_paused;
	bpf_probe_read_user(&frame.return_address, sizeof(frame.return_address),
			    (void *)slot_address(place));

	room = share_slot(thread, place, &frame);
	if (room == ROOM_ONCE_CLOSED)
		close_slot(thread, &place->key);
	if (room == ROOM_NONE || store_frame(&place->key, &frame)) {
		if (frame.is_ignored)
			return false;
		count_loss(LOSS_TOO_MANY_OPEN);
		skip_iteration(thread, cookie.function);
		return false;
	}
	place->innermost = place->key.at;
	return true;
}

static __always_inline void take_entry(const struct pt_regs *regs, struct thread *thread,
				       struct place *place, union site_cookie cookie)
{
	__u32 depth, among_pending;
	struct site_frame *frame;

	if (resumes_loop(thread, place))
		return;
	if (!metering || !place->is_paused)
		count_entry(cookie.function);
	if (!cookie.on_goroutine)
		unwind_pending(thread, slot_address(place), true);
	depth = unwind_frames(thread, place);
	among_pending = cookie.on_goroutine ? 0 : depth_inside_pending(thread);
	if (among_pending > depth)
		depth = among_pending;
	if (!open_frame(thread, place, cookie.bits, (int)depth) || (metering && place->is_paused))
		return;
	frame = bpf_map_lookup_elem(&site_frames, &place->key);
	if (!frame)
		return;
	sample_entry(regs, thread, &frame->call, slot_address(place), NOT_PENDING);
	read_clocks_last(bpf_get_current_task_btf(), thread, false);
	frame->call.start = thread->clocks;
	if (counter_count)
		start_counts(thread, &frame->call);
}

__noinline int take_exit(struct thread *thread, struct place *place, __u32 kind, __u32 trap)
{
	struct site_frame *frame;

	if (!thread || !place)
		return 0;
	frame = frame_at(thread, place);
	if (!frame) {
		const struct pending_return *pending = innermost_pending(thread);

		/* A function under a uretprobe may share this exit with one under sites. */
		if (pending && pending->slot == place->key.at.slot)
			return 0;
		if (kind == EXIT_LOOP_BACK)
			thread->looping_slot = place->key.at.slot;
		else if (kind == EXIT_RETURN && !(metering && place->was_paused))
			count_loss(LOSS_RETURN_WITHOUT_ENTRY);
		return 0;
	}
	if (!place->key.goroutine)
		unwind_pending(thread, place->key.at.slot, false);
	unwind_frames(thread, place);

	place->innermost = place->key.at;
	if (kind == EXIT_LOOP_BACK) {
		frame->state = FRAME_LOOPING;
		return 0;
	}
	frame->exit_trap = trap;
	if ((kind == EXIT_TAIL_JUMP_TO_PROBED || kind == EXIT_TAIL_JUMP_TO_ITSELF) &&
	    frame->levels_below < MAX_TAIL_CALLS) {
		frame->jumped_to_itself = kind == EXIT_TAIL_JUMP_TO_ITSELF;
		frame->state = FRAME_JUMPED;
		return 0;
	}
	if (frame->displaced_another && frame->registers != place->registers)
		frame->uncertain = true;
	thread->ending = (struct ending){ .was_seen = true };
	if (kind == EXIT_RETURN)
		thread->ending.return_value = place->result;
	else
		thread->ending.flags = CALL_ENDED_AT_TAIL_JUMP;
	place->innermost = frame->parent;
	if (sampling && kind == EXIT_RETURN)
		sample_returns_in_slot(thread, &place->key, place->result);
	return close_slot(thread, &place->key);
}

static __noinline enum exit_kind classify_indirect_jump(const struct pt_regs *regs, __u64 cookie)
{
	struct indirect_jump *jump = bpf_map_lookup_elem(&indirect_jumps, &cookie);
	struct code_address target;

	if (!jump)
		return EXIT_TAIL_JUMP;
	target.file = jump->file;
	target.address = jump_target(regs, jump) - instruction_pointer(regs) + jump->address;
	if (target.address == jump->body[0][0])
		return jump->may_loop ? EXIT_LOOP_BACK : EXIT_TAIL_JUMP_TO_ITSELF;
	for (int part = 0; part < 2; part++)
		if (target.address >= jump->body[part][0] && target.address < jump->body[part][1])
			return EXIT_NONE;
	return bpf_map_lookup_elem(&probed_code, &target) ? EXIT_TAIL_JUMP_TO_PROBED
							  : EXIT_TAIL_JUMP;
}

/* The kernel emulates a direct jump and an early exit, and single-steps any other way out. */
static __always_inline enum exit_trap trap_of_exit(union site_cookie cookie)
{
	if (cookie.is_entry)
		return TRAP_OF_ENTRY;
	return cookie.exit_kind == EXIT_RETURN || cookie.exit_kind == EXIT_INDIRECT_JUMP
		       ? TRAP_STEPPED
		       : TRAP_EMULATED;
}

static __always_inline void take_site(struct pt_regs *regs, union site_cookie cookie, __u64 wall_ns)
{
	struct task_struct *task = bpf_get_current_task_btf();
	bool enters = cookie.is_entry && condition_holds(regs, cookie.entry_condition);
	__u32 exit_kind =
		condition_holds(regs, cookie.exit_condition) ? cookie.exit_kind : EXIT_NONE;
	struct thread *thread;
	struct place *place;

	if (exit_kind == EXIT_INDIRECT_JUMP)
		exit_kind = classify_indirect_jump(regs, cookie.bits);
	if (!enters)
		branch_at_site(regs, cookie);
	if (!controls.armed || (!enters && exit_kind == EXIT_NONE))
		return;
	thread = traced_thread(task, enters, cookie.function);
	if (!thread)
		return;
	place = &thread->site;
	if (!locate(regs, thread, cookie, exit_kind)) {
		if (enters)
			count_lost_entry(cookie.function, LOSS_NO_THREAD_STATE);
		return;
	}
	if (metering) {
		place->is_paused = !gate_is_open(cookie.function);
		place->was_paused = gate_was_closed(cookie.function);
	}
	advance_clocks(task, thread, wall_ns,
		       enters && !cookie.on_goroutine && !thread->innermost.slot &&
			       !thread->pending_count);
	if (enters) {
		take_entry(regs, thread, place, cookie);
		branch_at_entry_site(regs, thread, cookie);
	}
	if (exit_kind != EXIT_NONE)
		take_exit(thread, place, exit_kind == EXIT_EARLY_RETURN ? EXIT_RETURN : exit_kind,
			  trap_of_exit(cookie));
	store_innermost(thread, place);
}

static __always_inline __u64 site_trap_ns(union site_cookie cookie)
{
	if (cookie.is_entry)
		return gate_entry_ns(cookie.function);
	return trap_of_exit(cookie) == TRAP_STEPPED ? meter.stepped_ns : meter.emulated_ns;
}

__noinline int charge_site(__u64 cookie_bits)
{
	union site_cookie cookie = { .bits = cookie_bits };

	return meter_add(cookie.function, meter_elapsed() + site_trap_ns(cookie));
}

SEC("uprobe")
int on_site(struct pt_regs *regs)
{
	__u64 wall_ns = now_ns();
	union site_cookie cookie = { .bits = bpf_get_attach_cookie(regs) };

	meter_start();
	take_site(regs, cookie, wall_ns);
	if (metering)
		charge_site(cookie.bits);
	return 0;
}
