/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
#pragma once

/* Forks, execs, exits and library loads of traced processes. */

#include "clocks.h"
#include "frames.h"
#include "threads.h"
#include "x86.h"

/* The values of r_debug.r_state. */
enum {
	LOADER_CONSISTENT,
	LOADER_ADDING,
	LOADER_DELETING,
};

static __always_inline void announce(__u32 kind, __u32 flags, __u32 pid, __u32 other_id)
{
	struct process_event event = {
		.time_ns = now_ns(),
		.kind = kind,
		.flags = flags,
		.pid = pid,
		.other_id = other_id,
	};

	if (bpf_ringbuf_output(&process_events, &event, sizeof(event), BPF_RB_FORCE_WAKEUP))
		count_loss(LOSS_PROCESS_EVENT);
}

/*
 * A stop could fail a second thread's system call, and would show to a debugger, a handler or
 * sigwait(). If uprof dies, only the parent-death signal ends it, and a change of user clears that.
 */
static __always_inline bool can_hold_unnoticed(struct task_struct *task)
{
	return task->signal->live.counter == 1 && !task->ptrace && task->pdeath_signal == SIGCONT &&
	       !(task->blocked.sig[0] >> (SIGCONT - 1) & 1) &&
	       !BPF_CORE_READ(task, sighand, action[SIGCONT - 1].sa.sa_handler);
}

/* The event is reserved before the stop, so that no process is ever stopped unannounced. */
static __always_inline void announce_new_code(struct process_state *process, __u32 kind,
					      __u32 flags, __u32 pid)
{
	bool hold = process->may_hold && can_hold_unnoticed(bpf_get_current_task_btf());
	struct process_event *event = bpf_ringbuf_reserve(&process_events, sizeof(*event), 0);

	process->code_changed_ns = now_ns();
	__sync_fetch_and_add(&controls.epoch, 1);
	if (!event) {
		count_loss(LOSS_PROCESS_EVENT);
		return;
	}
	if (hold && !bpf_send_signal(SIGSTOP))
		flags |= PROCESS_IS_HELD;
	*event = (struct process_event){
		.time_ns = process->code_changed_ns,
		.kind = kind,
		.flags = flags,
		.pid = pid,
	};
	bpf_ringbuf_submit(event, BPF_RB_FORCE_WAKEUP);
}

/* Closes the calls that a thread leaves behind at its exit or exec. */
__noinline int end_thread(struct thread *thread)
{
	if (!thread || !controls.armed || !up_to_date(thread))
		return 0;
	advance_clocks(bpf_get_current_task_btf(), thread, now_ns(), false);
	unwind_pending(thread, SLOT_OUTERMOST, false);
	unwind_frames(thread, locate_on_thread(thread, SLOT_OUTERMOST));
	thread->innermost.slot = 0;
	emit_thread_name(thread);
	return 0;
}

SEC("tp_btf/sched_process_fork")
int on_fork(__u64 *arguments)
{
	struct task_struct *parent = (struct task_struct *)arguments[0];
	struct task_struct *child = (struct task_struct *)arguments[1];
	struct process_state state = {};
	struct process_state *inherited;
	__u32 parent_pid, child_pid;

	if (trace_every_process || child->tgid == parent->tgid)
		return 0;
	parent_pid = visible_pid(parent);
	inherited = bpf_map_lookup_elem(&processes, &parent_pid);
	if (!inherited)
		return 0;
	child_pid = visible_id(child);
	if (has_unjudged_code(inherited, bpf_map_lookup_elem(&verdicts, &parent_pid)))
		state.code_changed_ns = now_ns();
	if (follow_children && bpf_map_update_elem(&processes, &child_pid, &state, BPF_ANY)) {
		count_loss(LOSS_PROCESS_EVENT);
		return 0;
	}
	announce(PROCESS_FORKED,
		 BPF_CORE_READ(child, mm) == BPF_CORE_READ(parent, mm) ? PROCESS_SHARES_MEMORY : 0,
		 child_pid, parent_pid);
	return 0;
}

SEC("tp_btf/sched_process_exec")
int on_exec(__u64 *arguments)
{
	struct task_struct *task = (struct task_struct *)arguments[0];
	struct thread *thread = bpf_task_storage_get(&threads, task, NULL, 0);
	__u32 pid = visible_pid(task);
	struct process_state *process = bpf_map_lookup_elem(&processes, &pid);
	int old_tid = (int)arguments[1];

	if (thread) {
		end_thread(thread);
		/* Its id may have changed. */
		thread->tid = 0;
		thread->iteration = 0;
		thread->epoch = 0;
	}
	if (process)
		announce_new_code(process, PROCESS_EXECED,
				  old_tid != task->pid ? PROCESS_CHANGED_LEADER : 0, pid);
	return 0;
}

SEC("tp_btf/sched_process_exit")
int on_exit(__u64 *arguments)
{
	struct task_struct *task = (struct task_struct *)arguments[0];
	struct thread *thread = bpf_task_storage_get(&threads, task, NULL, 0);
	__u32 pid = visible_pid(task), tid = visible_id(task);
	struct process_verdict *verdict;

	if (thread)
		end_thread(thread);
	if (!task->signal->live.counter) {
		/* Several threads may see the count at zero, but only one can delete the entry. */
		if (bpf_map_delete_elem(&processes, &pid))
			return 0;
		bpf_map_delete_elem(&verdicts, &pid);
		announce(PROCESS_EXITED, 0, pid, tid);
		return 0;
	}
	verdict = bpf_map_lookup_elem(&verdicts, &pid);
	if (verdict && (tid == pid || tid == verdict->anchor_tid) &&
	    !(task->signal->flags & SIGNAL_GROUP_EXIT))
		announce(PROCESS_LOST_ANCHOR, 0, pid, tid);
	return 0;
}

/* On the loader's debugger hook. The cookie is the distance to r_debug.r_state, or 0. */
SEC("uprobe")
int on_loader(struct pt_regs *regs)
{
	__u64 state_distance = bpf_get_attach_cookie(regs);
	__u32 pid = visible_pid((struct task_struct *)bpf_get_current_task());
	struct process_state *process = bpf_map_lookup_elem(&processes, &pid);
	int state = LOADER_CONSISTENT;
	bool was_unloading;

	if (!process)
		return 0;
	if (state_distance)
		bpf_probe_read_user(&state, sizeof(state),
				    (void *)(instruction_pointer(regs) + state_distance));
	was_unloading = process->unloading;
	process->unloading = state == LOADER_DELETING;
	if (state == LOADER_CONSISTENT && !was_unloading)
		announce_new_code(process, PROCESS_LOADED_CODE, 0, pid);
	return 0;
}
