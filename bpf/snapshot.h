/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
#pragma once

/* Lists each traced thread with its pending returns, which the user side cannot look up. */

#include "frames.h"
#include "x86.h"

static __always_inline void describe_thread(struct task_struct *task, const struct thread *thread,
					    struct thread_snapshot *snapshot)
{
	struct pt_regs regs;

	bpf_probe_read_kernel(&regs, sizeof(regs), (void *)bpf_task_pt_regs(task));
	snapshot->stack_pointer = stack_pointer(&regs);
	snapshot->instruction_pointer = instruction_pointer(&regs);
	snapshot->trampoline = uretprobe_trampoline(task);
	snapshot->signal_stack = task->sas_ss_sp;
	snapshot->signal_stack_bytes = task->sas_ss_size;
	snapshot->relinked_ns = thread->relinked_ns;
	snapshot->pid = thread->pid;
	snapshot->tid = thread->tid;
	BPF_CORE_READ_STR_INTO(&snapshot->name, task, comm);
}

SEC("iter/task")
int snapshot_threads(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct thread *thread = task ? bpf_task_storage_get(&threads, task, NULL, 0) : NULL;
	struct thread_snapshot snapshot = {};
	__u64 count;

	if (!thread || !thread->traced)
		return 0;
	describe_thread(task, thread, &snapshot);
	count = thread->pending_count;
	barrier_var(count);
	if (count > MAX_PENDING_RETURNS)
		return 0;
	snapshot.pending_count = count;
	bpf_seq_write(context->meta->seq, &snapshot, sizeof(snapshot));
	bpf_seq_write(context->meta->seq, thread->pending, count * sizeof(thread->pending[0]));
	return 0;
}
