/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
#pragma once

/*
 * Probes on branches. Two programs on one instruction run in no defined order, so where a branch is
 * an entry or exit site, that site's program takes the hit, between the call's start and its row.
 */

#include "branch_scope.h"
#include "records.h"
#include "threads.h"

#define IDLE_HITS_A_SAMPLE 64

const volatile bool probing_branches;

struct branch_controls branch_controls;

SPARSE_HASH(computed_branches, __u32, struct computed_branch, MAX_BRANCH_PROBES);
SPARSE_HASH(shared_sites, struct shared_site, union branch_cookie, MAX_BRANCH_PROBES);

static __always_inline void count_lost_branch(void)
{
	branch_controls.lost_ns = now_ns();
	__sync_fetch_and_add(&branch_controls.lost, 1);
}

/* By chance, so that the threads of a busy process do not fight over the counter. */
static __always_inline void count_idle_hit(union branch_cookie cookie)
{
	if (metering || bpf_get_prandom_u32() % IDLE_HITS_A_SAMPLE)
		return;
	branch_controls.idle_function = cookie.function;
	__sync_fetch_and_add(&branch_controls.idle_hits[cookie.emulated], IDLE_HITS_A_SAMPLE);
}

static __always_inline bool is_taken(const struct pt_regs *regs, __u32 condition)
{
	if (condition <= CONDITION_ALWAYS)
		return condition_holds(regs, condition);
	if (condition == CONDITION_NEVER)
		return false;
	if (condition == CONDITION_NO_COUNT)
		return !loop_counter(regs);
	return loop_counter(regs) != 1 &&
	       (condition == CONDITION_LOOP ||
		zero_flag(regs) == (condition == CONDITION_LOOP_IF_ZERO));
}

static __always_inline void fill_hit(struct record_head *head, const struct thread *thread,
				     __u32 kind, __u32 number, __u32 flags)
{
	*head = (struct record_head){ .end_ns = now_ns(),
				      .pid = thread->pid,
				      .tid = thread->tid,
				      .function = number,
				      .flags = flags,
				      .kind = kind };
}

static __always_inline struct call_position *position_at(struct thread *thread, __u64 index)
{
	barrier_var(index);
	if (index >= MAX_PENDING_RETURNS)
		return NULL;
	barrier_var(index);
	return &thread->branches.positions[index];
}

static __always_inline void note_position(struct thread *thread, union branch_cookie cookie,
					  __u64 stack, __u32 flags, __s64 target_distance)
{
	__u64 index = thread->pending_count - 1ULL;
	const struct pending_return *pending = pending_at(thread, index);
	struct call_position *position;

	if (pending && pending->slot < stack) {
		index = find_live_pending(thread, stack);
		pending = pending_at(thread, index);
	}
	position = position_at(thread, index);
	if (!pending || !position || pending->call.function != cookie.function ||
	    (position->flags & HIT_UNSURE))
		return;
	if (target_distance != (__s32)target_distance)
		target_distance = 1U << 31;
	*position = (struct call_position){ cookie.probe, flags, (__s32)target_distance };
}

/*
 * What a uretprobe's trampoline stands for in this slot, or 0. It is global so that the verifier
 * walks its loop once, not for each path to it.
 */
__noinline __u64 hidden_return_address(__u64 slot)
{
	struct task_struct *task = (struct task_struct *)bpf_get_current_task();
	struct return_instance *instance = BPF_CORE_READ(task, utask, return_instances);

	for (int i = 0; i < MAX_PENDING_RETURNS && instance; i++) {
		if (BPF_CORE_READ(instance, stack) == slot)
			return BPF_CORE_READ(instance, orig_ret_vaddr);
		instance = BPF_CORE_READ(instance, next);
	}
	return 0;
}

/* Returns false if the memory is not paged in, which a probe cannot wait for. */
static __always_inline bool run_step(const struct register_step *step, __u64 *registers)
{
	__u64 value = step_sum(step, registers), loaded = 0;
	__u64 bytes = step->bytes;

	barrier_var(bytes);
	if (step->load &&
	    (bytes > sizeof(loaded) || bpf_probe_read_user(&loaded, bytes, (void *)value)))
		return false;
	step_store(step, registers, step->load ? loaded : value);
	return true;
}

static __noinline void take_computed(const struct pt_regs *regs, struct thread *thread,
				     __u64 cookie_bits, __u32 flags)
{
	union branch_cookie cookie = { .bits = cookie_bits };
	__u32 probe = cookie.probe, effect;
	const struct computed_branch *branch = bpf_map_lookup_elem(&computed_branches, &probe);
	struct branch_record record = {};
	__u64 *registers = record.registers;
	bool was_sent;

	if (!branch) {
		count_lost_branch();
		return;
	}
	copy_general_registers(regs, registers);
	registers[STEP_BIAS] = instruction_pointer(regs) - branch->probe_address;
	for (__u64 i = 0; i < MAX_REGISTER_STEPS && i < branch->steps.count; i++) {
		if (run_step(&branch->steps.items[i], registers))
			continue;
		record.next_step = i;
		flags |= HIT_UNREAD;
		break;
	}
	record.target = registers[STEP_TARGET];
	if (branch->effect == CALL_RETURNS &&
	    record.target == uretprobe_trampoline(bpf_get_current_task_btf()))
		record.target = hidden_return_address(registers[STEP_STACK_POINTER]);
	fill_hit(&record.head, thread, RECORD_BRANCH, probe, flags);
	if (flags & HIT_UNREAD)
		was_sent = output(&record, sizeof(record));
	else
		was_sent = output(&record, __builtin_offsetof(struct branch_record, next_step));
	if (!was_sent)
		count_lost_branch();
	if (cookie.tracks_position)
		note_position(thread, cookie, stack_pointer(regs), flags,
			      (__s64)(record.target - instruction_pointer(regs)));
	effect = effect_of_jump(branch, record.target - registers[STEP_BIAS]);
	if (effect != CALL_GOES_ON && !cookie.on_goroutine)
		follow_way_out(thread, registers[STEP_STACK_POINTER], effect, cookie.function);
}

static __always_inline void take_branch(const struct pt_regs *regs, struct thread *thread,
					union branch_cookie cookie)
{
	bool taken = is_taken(regs, cookie.condition);
	__u32 flags = taken ? HIT_TAKEN : 0;
	struct record_head *head;
	void *ring;

	if (taken && cookie.effect != CALL_GOES_ON && !cookie.on_goroutine)
		follow_way_out(thread, stack_pointer(regs), cookie.effect, cookie.function);
	if (cookie.computing == (taken ? COMPUTE_IF_TAKEN : COMPUTE_IF_NOT_TAKEN)) {
		take_computed(regs, thread, cookie.bits, flags | HIT_COMPUTED);
		return;
	}
	if (cookie.tracks_position)
		note_position(thread, cookie, stack_pointer(regs), flags, 0);
	ring = this_ring();
	head = ring ? bpf_ringbuf_reserve(ring, sizeof(*head), 0) : NULL;
	if (!head) {
		count_lost_branch();
		return;
	}
	fill_hit(head, thread, RECORD_BRANCH, cookie.probe, flags);
	submit(ring, head, sizeof(*head));
}

SEC("uprobe")
int on_branch(struct pt_regs *regs)
{
	union branch_cookie cookie = { .bits = bpf_get_attach_cookie(regs) };
	struct task_struct *task = bpf_get_current_task_btf();
	struct thread *thread;

	meter_charge(cookie.function, cookie.emulated ? meter.emulated_ns : meter.stepped_ns);
	if (!controls.armed ||
	    (cookie.evidence_round && cookie.evidence_round <= controls.revoked_rounds))
		return 0;
	/* A thread that is in a call has its state, unless that call came from another. */
	thread = bpf_task_storage_get(&threads, task, NULL, 0);
	if (thread)
		thread = up_to_date(thread);
	else if (cookie.on_goroutine || controls.stack_mode != STACK_MODE_PLAIN)
		thread = traced_thread(task, false, 0);
	if (thread && is_inside_call(regs, thread, cookie))
		take_branch(regs, thread, cookie);
	else
		count_idle_hit(cookie);
	return 0;
}

/* The rest is for the programs on entries and exits. */

static __noinline void take_shared_site(const struct pt_regs *regs, __u32 function, __u32 ordinal)
{
	const struct shared_site site = { function, ordinal };
	const union branch_cookie *found = bpf_map_lookup_elem(&shared_sites, &site);
	struct thread *thread;

	if (!found || !controls.armed)
		return;
	thread = traced_thread(bpf_get_current_task_btf(), false, 0);
	if (thread && is_inside_call(regs, thread, *found))
		take_branch(regs, thread, *found);
}

static __always_inline void branch_at_site(const struct pt_regs *regs, union site_cookie cookie)
{
	if (probing_branches)
		take_shared_site(regs, cookie.function, cookie.ordinal);
}

/* Once the call's frame is open. */
static __always_inline void branch_at_entry_site(const struct pt_regs *regs, struct thread *thread,
						 union site_cookie cookie)
{
	if (probing_branches && !cookie.on_goroutine)
		thread->innermost = thread->site.innermost;
	branch_at_site(regs, cookie);
}

/* Once the call is pending. */
static __always_inline void branch_at_entry(const struct pt_regs *regs, struct thread *thread,
					    __u32 function)
{
	struct call_position *position;

	if (!probing_branches)
		return;
	position = position_at(thread, thread->pending_count - 1ULL);
	if (position)
		*position = (struct call_position){ .flags = HIT_NONE_YET };
	take_shared_site(regs, function, ORDINAL_OF_URETPROBE);
}

/* The hits of a call with no uretprobe would pass for those of an outer call of its function. */
static __always_inline void branch_at_untaken_entry(struct thread *thread, __u32 function)
{
	const struct pending_return *pending = probing_branches ? innermost_pending(thread) : NULL;
	struct call_position *position;

	if (!pending || pending->call.function != function)
		return;
	position = position_at(thread, thread->pending_count - 1ULL);
	if (position)
		position->flags = HIT_UNSURE;
}

/* Its return will go unseen. */
static __always_inline void branch_at_lost_entry(const struct pt_regs *regs, struct thread *thread,
						 __u32 function)
{
	if (!probing_branches)
		return;
	branch_at_untaken_entry(thread, function);
	count_lost_branch();
	take_shared_site(regs, function, ORDINAL_OF_URETPROBE);
}

static __noinline void take_return(const struct pt_regs *regs, struct thread *thread,
				   __u32 function)
{
	const struct call_position *position = position_at(thread, thread->pending_count - 1ULL);
	struct return_record record = { .target = instruction_pointer(regs) };

	if (!position)
		return;
	record.position = *position;
	fill_hit(&record.head, thread, RECORD_RETURN, function, 0);
	if (!output(&record, sizeof(record)))
		count_lost_branch();
	if (thread->branches.tail_slot < stack_pointer(regs))
		thread->branches.tail_slot = 0;
}

/* While the call is still pending. This saves single-stepping its `ret`. */
static __always_inline void branch_at_return(const struct pt_regs *regs, struct thread *thread,
					     __u32 function)
{
	if (probing_branches)
		take_return(regs, thread, function);
}
