/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
#pragma once

/*
 * Thread CPU, run-queue and blocked time.
 *
 * The scheduler's CPU total moves only at ticks and switches, each of which also moves exec_start.
 * While that stands still the thread has been running, and CPU time is wall time. Once it has
 * moved, we do the sum that CLOCK_THREAD_CPUTIME_ID does: the total, plus the time since
 * exec_start. Wall time less off-CPU time would not do, as the scheduler charges a thread from its
 * wake-up, tens of microseconds before the switch in a VM, and does not charge stolen time.
 */

#include "state.h"

#define SAMPLE_ATTEMPTS 4

struct scheduler_sample {
	__u64 wall_ns;
	__u64 cpu_ns;
	struct scheduler_anchor anchor;
};

static __always_inline __s64 clamp(__s64 value, __s64 most)
{
	if (value > most)
		value = most;
	return value < 0 ? 0 : value;
}

static __always_inline bool can_read_runqueue(void)
{
	struct task_struct *task = NULL;

	return bpf_core_field_exists(task->se.cfs_rq);
}

/*
 * For a running thread. Some kernels keep a few switches from tracers; if that befell its last
 * switch in, this is how long it had been away, by the scheduler's own note of the arrival.
 */
static __always_inline __u64 unseen_absence_ns(struct task_struct *task,
					       const struct thread *thread)
{
	__u64 left_ns = READ_ONCE(thread->switched_out_ns);

	if (!left_ns || !can_read_runqueue() ||
	    !bpf_core_field_exists(task->sched_info.last_arrival))
		return 0;
	return clamp(task->sched_info.last_arrival + controls.scheduler_clock_lag_ns - left_ns,
		     now_ns() - left_ns);
}

static __always_inline void sample_scheduler(struct task_struct *task, const struct thread *thread,
					     __u64 hit_ns, struct scheduler_sample *sample)
{
	struct scheduler_anchor *anchor = &sample->anchor;

	anchor->exec_start = READ_ONCE(task->se.exec_start);
	barrier();
	anchor->slept_ns = thread->slept_ns;
	anchor->preempted_ns = thread->preempted_ns;
	/* Only the next switch adds it to the thread's totals, so that those have one writer. */
	if (thread->is_sleeping)
		anchor->slept_ns += unseen_absence_ns(task, thread);
	else
		anchor->preempted_ns += unseen_absence_ns(task, thread);
	if (bpf_core_field_exists(task->sched_info.run_delay))
		anchor->run_delay_ns = task->sched_info.run_delay;
	sample->wall_ns = now_ns();

	if (can_read_runqueue()) {
		struct rq *runqueue = task->se.cfs_rq->rq;
		/* exec_start is on the task clock, which leaves out interrupts and stolen time. */
		__u64 charged_until = anchor->exec_start + runqueue->clock - runqueue->clock_task +
				      controls.scheduler_clock_lag_ns;

		/* Our own work since the hit, slow when the caches are cold, is not the call's. */
		if (hit_ns > charged_until)
			sample->wall_ns = hit_ns;
		sample->cpu_ns = task->se.sum_exec_runtime + sample->wall_ns - charged_until;
	} else {
		sample->cpu_ns = sample->wall_ns - anchor->slept_ns - anchor->preempted_ns;
	}
	barrier();
}

static __always_inline void share_out_interval(struct thread *thread,
					       const struct scheduler_sample *sample, bool idle)
{
	const struct scheduler_anchor *before = &thread->anchor;
	struct clocks *clocks = &thread->clocks;
	__s64 left = sample->wall_ns - clocks->wall_ns;
	__s64 slept = sample->anchor.slept_ns - before->slept_ns;
	__s64 preempted = sample->anchor.preempted_ns - before->preempted_ns;
	__s64 waited = sample->anchor.run_delay_ns - before->run_delay_ns;
	/* Any drift from the scheduler's figure is made up between calls, never inside one. */
	__s64 ran = sample->cpu_ns - clocks->cpu_ns - (idle ? 0 : before->cpu_lead_ns);

	ran = clamp(ran, left);
	waited = clamp(waited > preempted ? waited : preempted, left - ran);
	/* A sleep ends with a wait for a core, which is not blocking. */
	slept = clamp(slept - clamp(waited - preempted, slept), left - ran - waited);

	clocks->cpu_ns += ran;
	clocks->runqueue_ns += waited;
	clocks->blocked_ns += slept;
}

/* Global, like the other slow paths, so that the verifier walks it once. */
__noinline int anchor_clocks(struct thread *thread, __u64 hit_ns, int idle)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct scheduler_sample sample = {};

	if (!thread)
		return 0;
	for (int attempt = 0; attempt < SAMPLE_ATTEMPTS; attempt++) {
		sample_scheduler(task, thread, hit_ns, &sample);
		if (READ_ONCE(task->se.exec_start) == sample.anchor.exec_start)
			break;
	}
	if (thread->clocks.wall_ns)
		share_out_interval(thread, &sample, idle && can_read_runqueue());
	else if (can_read_runqueue())
		thread->clocks.cpu_ns = sample.cpu_ns;
	else
		thread->clocks.cpu_ns = task->se.sum_exec_runtime;
	thread->clocks.wall_ns = sample.wall_ns;
	thread->anchor = sample.anchor;
	thread->anchor.cpu_lead_ns = sample.cpu_ns - thread->clocks.cpu_ns;
	return 0;
}

/* `wall_ns` must have been read first. `idle` says that no call is open on the thread. */
static __always_inline void advance_clocks(struct task_struct *task, struct thread *thread,
					   __u64 wall_ns, bool idle)
{
	if (READ_ONCE(task->se.exec_start) != thread->anchor.exec_start) {
		anchor_clocks(thread, wall_ns, idle);
		return;
	}
	thread->clocks.cpu_ns += wall_ns - thread->clocks.wall_ns;
	thread->clocks.wall_ns = wall_ns;
}

/* For the start of a call, which should come after all our own work. */
static __always_inline void read_clocks_last(struct task_struct *task, struct thread *thread,
					     bool idle)
{
	if (READ_ONCE(task->se.exec_start) != thread->anchor.exec_start)
		anchor_clocks(thread, 0, idle);
	advance_clocks(task, thread, now_ns(), idle);
}

static __always_inline void add_absence(struct thread *thread, __u64 absence_ns)
{
	if (thread->is_sleeping)
		thread->slept_ns += absence_ns;
	else
		thread->preempted_ns += absence_ns;
}

static __always_inline void note_switch(bool preempt, struct task_struct *from,
					struct task_struct *to)
{
	struct thread *leaving = bpf_task_storage_get(&threads, from, NULL, 0);
	struct thread *arriving = bpf_task_storage_get(&threads, to, NULL, 0);
	__u64 now = now_ns();

	if (leaving) {
		add_absence(leaving, unseen_absence_ns(from, leaving));
		leaving->switched_out_ns = now;
		leaving->is_sleeping = !preempt && from->__state;
	}
	if (!arriving || !arriving->switched_out_ns)
		return;
	add_absence(arriving, now - arriving->switched_out_ns);
	arriving->switched_out_ns = 0;
}

SEC("tp_btf/sched_switch")
int on_switch(__u64 *arguments)
{
	struct task_struct *from = (struct task_struct *)arguments[1];
	struct task_struct *to = (struct task_struct *)arguments[2];
	struct bpf_local_storage *storage = from->bpf_storage;

	/* Every switch on the machine comes here; most tasks have no BPF storage at all. */
	if (!storage) {
		/* The verifier refuses two pointers joined by `or`. */
		barrier();
		if (!to->bpf_storage)
			return 0;
	}
	note_switch(arguments[0], from, to);
	return 0;
}

/* Run by the user side, just after it has made the scheduler read its clock. */
SEC("raw_tp")
int measure_clock_lag(void *context)
{
	struct task_struct *task = bpf_get_current_task_btf();

	if (can_read_runqueue()) {
		__u64 scheduler_ns = task->se.cfs_rq->rq->clock;

		barrier_var(scheduler_ns);
		controls.measured_lag_ns = now_ns() - scheduler_ns;
	}
	return 0;
}
