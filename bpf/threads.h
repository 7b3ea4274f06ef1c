/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
#pragma once

/* Who is running, and whether it is traced. */

#include "pids.h"
#include "records.h"
#include "state.h"

/* The task's id in uprof's pid namespace, or 0 if it has none there. */
static __always_inline __u32 visible_id(struct task_struct *task)
{
	return id_in_namespace(task, controls.pid_level, controls.pid_namespace);
}

static __always_inline __u32 visible_pid(struct task_struct *task)
{
	return visible_id(BPF_CORE_READ(task, group_leader));
}

/* Run once by the user side, to tell the programs which pid namespace is uprof's. */
SEC("raw_tp")
int adopt_pid_namespace(void *context)
{
	struct task_struct *task = (struct task_struct *)bpf_get_current_task();
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	__u32 level = BPF_CORE_READ(pid, level);
	struct upid *upid = upid_at(pid, level);

	controls.pid_level = level;
	controls.pid_namespace = (__u64)BPF_CORE_READ(upid, ns);
	return 0;
}

static __always_inline bool is_traced(__u32 pid)
{
	if (trace_every_process)
		return !pid || pid != controls.ignored_pid;
	return bpf_map_lookup_elem(&processes, &pid);
}

static __always_inline bool has_unjudged_code(const struct process_state *process,
					      const struct process_verdict *verdict)
{
	return process && process->code_changed_ns > (verdict ? verdict->judged_ns : 0);
}

__noinline int refresh_thread(struct thread *thread)
{
	const struct process_state fresh = {};
	struct process_verdict *verdict;
	struct process_state *process;
	__u32 pid;

	if (!thread)
		return 0;
	pid = thread->pid;
	thread->epoch = READ_ONCE(controls.epoch);
	if (!thread->tid) {
		struct task_struct *task = (struct task_struct *)bpf_get_current_task();

		pid = visible_pid(task);
		thread->pid = pid;
		thread->tid = visible_id(task);
		emit_thread_name(thread);
		/* So that its exit is announced, and its suspended coroutines get their rows. */
		if (trace_every_process)
			bpf_map_update_elem(&processes, &pid, &fresh, BPF_NOEXIST);
	}
	process = bpf_map_lookup_elem(&processes, &pid);
	verdict = bpf_map_lookup_elem(&verdicts, &pid);
	thread->traced = is_traced(pid);
	thread->code_unjudged = !trace_every_process && has_unjudged_code(process, verdict);
	thread->relinked_ns = verdict ? verdict->relinked_ns : 0;
	thread->link_tag = verdict ? verdict->link_tag : 0;
	return 0;
}

static __always_inline struct thread *up_to_date(struct thread *thread)
{
	if (thread->epoch != controls.epoch)
		refresh_thread(thread);
	return thread->traced ? thread : NULL;
}

/*
 * NULL if the task is not traced, or if its state cannot be had; in that case an entry to
 * `function` is counted as lost.
 */
static __always_inline struct thread *traced_thread(struct task_struct *task, bool is_entry,
						    __u32 function)
{
	struct thread *thread = bpf_task_storage_get(&threads, task, NULL, 0);
	__u32 pid;

	if (thread)
		return up_to_date(thread);
	pid = visible_pid(task);
	if (!is_traced(pid))
		return NULL;
	if (pid)
		thread = bpf_task_storage_get(&threads, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
	if (thread)
		return up_to_date(thread);
	if (is_entry)
		count_lost_entry(function, LOSS_NO_THREAD_STATE);
	return NULL;
}
