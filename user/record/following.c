// SPDX-License-Identifier: MIT
#include "record/following.h"

#include <poll.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/log.h"
#include "record/arming.h"
#include "record/open_calls.h"
#include "record/processes.h"
#include "record/target.h"
#include "symbols/process.h"

/* Cleaning locks the address space of every user of the file, so a fork storm must not drive it. */
#define CLEANING_INTERVAL_NS (100 * NS_PER_MS)
#define CHECK_INTERVAL_NS (250 * NS_PER_MS)
#define EVENTS_PER_TURN 64

static int relink(struct session *session, struct traced_process *process, int64_t since_ns,
		  const char *cause, struct error *err)
{
	int status;

	process_go_blind(process, since_ns, cause);
	status = arming_relink(session, process, err);
	if (!status)
		process_regain_sight(session, process, monotonic_ns());
	return status;
}

static int arm_child(struct session *session, struct traced_process *child, struct error *err)
{
	int status = arming_catch_up(session, child, err);

	if (status < 0)
		return status;
	process_regain_sight(session, child, monotonic_ns());
	status = arming_hook_loader(session, child, err);
	return status < 0 ? status : 0;
}

static int handle_fork(struct session *session, const struct process_event *event,
		       struct error *err)
{
	const struct traced_process *parent = processes_find(session, (pid_t)event->other_id);
	bool shares_memory = event->flags & PROCESS_SHARES_MEMORY;
	struct traced_process *child;

	if (!session->options->follow) {
		session->saw_untraced_children = true;
		session->children_need_cleaning |= !shares_memory;
		return 0;
	}
	if (processes_find(session, (pid_t)event->pid))
		return 0;
	child = processes_add(session, (pid_t)event->pid);
	if (!child)
		return fail_no_memory(err);
	if (parent) {
		child->knows_loader = parent->knows_loader;
		child->has_interpreter = parent->has_interpreter;
		child->has_hook = parent->has_hook;
		child->hook = parent->hook;
	}
	/* Its code is its parent's, whose earlier events have all been handled. */
	child->verdict.judged_ns = event->time_ns;
	tables_set_verdict(session->tracer, child->pid, &child->verdict);
	process_go_blind(child, (int64_t)event->time_ns, "fork");
	child->awaits_exec = shares_memory && session->link_kind == LINK_PERF_EVENT;
	return child->awaits_exec ? 0 : arm_child(session, child, err);
}

/* Returns 1 if there is nothing to plan until the loader announces the libraries, else 0. */
static int prepare_new_program(struct session *session, struct traced_process *process,
			       const struct process_event *event, struct error *err)
{
	bool is_held = event->flags & PROCESS_IS_HELD;
	bool lost_anchor = (process->main_thread_gone || (event->flags & PROCESS_CHANGED_LEADER)) &&
			   process->linked_ns < (int64_t)event->time_ns;
	int status = 0;

	open_calls_end_process(session, process->pid, (int64_t)event->time_ns);
	process->awaits_exec = false;
	process->main_thread_gone = false;
	process->is_mapped_as_planned = false;
	process->knows_loader = false;
	if (lost_anchor)
		status = relink(session, process, is_held ? 0 : (int64_t)event->time_ns, "exec",
				err);
	if (!status)
		status = arming_hook_loader(session, process, err);
	return status > 0 ? is_held && process->has_interpreter : status;
}

/* Returns 1 if the process's code is now planned, else 0. */
static int handle_new_code(struct session *session, struct traced_process *process,
			   const struct process_event *event, struct error *err)
{
	int64_t changed_ns = event->flags & PROCESS_IS_HELD ? 0 : (int64_t)event->time_ns;
	bool is_exec = event->kind == PROCESS_EXECED;
	int status = is_exec ? prepare_new_program(session, process, event, err) : 0;

	if (status < 0 && changed_ns)
		process_go_blind(process, changed_ns, "exec");
	if (status)
		return status < 0 ? status : 0;
	/* A plan made after the event has seen this code already. */
	if (!is_exec && changed_ns && changed_ns < (int64_t)process->verdict.judged_ns &&
	    process->is_mapped_as_planned)
		return 1;
	status = process_take_in_code(session, process, changed_ns,
				      is_exec ? "exec" : "library load", err);
	return status ? status : 1;
}

static int handle_lost_anchor(struct session *session, struct traced_process *process,
			      const struct process_event *event, struct error *err)
{
	process->main_thread_gone |= event->other_id == event->pid;
	if (event->other_id != process->verdict.anchor_tid ||
	    process->linked_ns > (int64_t)event->time_ns)
		return 0;
	process->anchor_has_exited = true;
	/* Before Linux 6.16 its events stop some time before its exit is announced. */
	return relink(session, process, process->anchor_seen_ns, "thread exit", err);
}

static void handle_exit(struct session *session, pid_t pid, int64_t time_ns)
{
	struct traced_process *process = processes_find(session, pid);

	open_calls_end_process(session, pid, time_ns);
	if (process)
		processes_remove(session, process, time_ns);
	/* Following goes on while any descendant lives, but a command's status is due at its end.
	 */
	if (session->options->command ? pid == session->target_pid : !session->processes.count)
		session->target_has_ended = true;
}

static int handle_event(struct session *session, const struct process_event *event,
			struct error *err)
{
	struct traced_process *process = processes_find(session, (pid_t)event->pid);

	switch (event->kind) {
	case PROCESS_FORKED:
		return handle_fork(session, event, err);
	case PROCESS_EXITED:
		handle_exit(session, (pid_t)event->pid, (int64_t)event->time_ns);
		return 0;
	case PROCESS_LOST_ANCHOR:
		return process ? handle_lost_anchor(session, process, event, err) : 0;
	default:
		if (process)
			return handle_new_code(session, process, event, err);
		open_calls_end_process(session, (pid_t)event->pid, (int64_t)event->time_ns);
		return 0;
	}
}

/* Trouble with one process costs that process, as a blind interval, and not the capture. */
static int contain_failure(struct session *session, pid_t pid, int status, const struct error *err)
{
	struct traced_process *process = processes_find(session, pid);

	if (status >= 0 || status == -ESRCH || status == -ENOMEM || !process)
		return status == -ENOMEM ? status : 0;
	if (!process->has_dead_probes)
		log_warning("process %d is not fully traced: %s", pid, err->message);
	process->has_dead_probes = true;
	process_regain_sight(session, process, monotonic_ns());
	return 0;
}

static void clean_children_if_due(struct session *session)
{
	const struct traced_process *target = processes_find(session, session->target_pid);
	int64_t now_ns = monotonic_ns();

	if (!session->children_need_cleaning || !target || !closer_is_idle(session->closer) ||
	    now_ns - session->cleaned_ns < CLEANING_INTERVAL_NS)
		return;
	session->children_need_cleaning = false;
	session->cleaned_ns = now_ns;
	arming_clean_children(session, target);
}

int following_handle_events(struct session *session, struct error *err)
{
	struct process_event event;
	int status = 0;

	/* Only so many at a time, so that the rows are drained during a storm of them. */
	for (int i = 0; i < EVENTS_PER_TURN && !status; i++) {
		if (!tracer_next_event(session->tracer, &event))
			break;
		status = contain_failure(session, (pid_t)event.pid,
					 handle_event(session, &event, err), err);
		if (event.flags & PROCESS_IS_HELD)
			launch_resume(&session->launch);
	}
	clean_children_if_due(session);
	return status;
}

static int check_process(struct session *session, struct traced_process *process, struct error *err)
{
	bool seccomp_matters = !features_have(&session->features, FEATURE_URETPROBE_UNDER_SECCOMP);
	struct process_traits traits = { 0 };
	int64_t since_ns = process->checked_ns;
	pid_t anchor_tid = (pid_t)process->verdict.anchor_tid;
	bool has_multi_links = false;

	process->checked_ns = monotonic_ns();
	if (anchor_tid && process_live_thread(anchor_tid, err) == anchor_tid)
		process->anchor_seen_ns = process->checked_ns;
	vec_for_each(attachment, &process->attachments)
		has_multi_links |= attachment->kind != LINK_PERF_EVENT;
	/* Without its main thread, any change to these probes makes the kernel take them out. */
	if (process->main_thread_gone && has_multi_links && !arming_is_in_place(session, process))
		return relink(session, process, since_ns, "thread exit", err);
	if (seccomp_matters && !process->has_seccomp_filter &&
	    !process_read_traits(process->pid, &traits, err))
		process->has_seccomp_filter = traits.seccomp;
	if (!traits.seccomp && (process->has_hook || !process->has_interpreter))
		return 0;
	return process_take_in_code(session, process, since_ns, "library load", err);
}

/* After lost events, the kernel side's table of processes is the truth. */
static int recover_from_lost_events(struct session *session, struct error *err)
{
	const char *cause = "lost process events";
	int64_t since_ns = session->events_whole_ns;
	auto_vec pid_list pids = { 0 };
	int status = 0;

	for (size_t i = session->processes.count; i-- > 0;)
		if (!tables_have_process(session->tracer, session->processes.items[i]->pid))
			handle_exit(session, session->processes.items[i]->pid, monotonic_ns());
	if (tables_list_processes(session->tracer, &pids))
		return fail_no_memory(err);
	for (size_t i = 0; i < pids.count && !status; i++) {
		struct traced_process *process = processes_find(session, pids.items[i]);

		process = process ? process : processes_add(session, pids.items[i]);
		if (!process)
			return fail_no_memory(err);
		session->target_has_ended &= session->options->command != NULL;
		process->knows_loader = false;
		status = arming_hook_loader(session, process, err);
		if (status >= 0)
			status = process_take_in_code(session, process, since_ns, cause, err);
		status = contain_failure(session, process->pid, status, err);
	}
	session->children_need_cleaning = !session->options->follow;
	return status;
}

int following_check(struct session *session, struct error *err)
{
	uint64_t lost_events = tracer_controls(session->tracer)->losses[LOSS_PROCESS_EVENT];
	int64_t now_ns = monotonic_ns();
	int status = 0;

	if (session->options->binary)
		return 0;
	if (lost_events != session->lost_events_handled)
		status = recover_from_lost_events(session, err);
	session->lost_events_handled = lost_events;
	session->events_whole_ns = now_ns;
	for (size_t i = 0; i < session->processes.count && !status; i++) {
		struct traced_process *process = session->processes.items[i];

		if (now_ns - process->checked_ns >= CHECK_INTERVAL_NS && !process->awaits_exec)
			status = contain_failure(session, process->pid,
						 check_process(session, process, err), err);
	}
	clean_children_if_due(session);
	return status;
}

void following_stop(struct session *session)
{
	struct process_event event;

	tables_remove_process(session->tracer, session->target_pid);
	if (session->options->command)
		tracer_wait_for_programs(session->tracer);
	while (tracer_next_event(session->tracer, &event)) {
		struct traced_process *process = processes_find(session, (pid_t)event.pid);
		bool is_in_window = (int64_t)event.time_ns < session->finished_ns;

		if (event.flags & PROCESS_IS_HELD) {
			launch_resume(&session->launch);
			continue;
		}
		if (!process && event.kind == PROCESS_FORKED && session->options->follow)
			process = processes_add(session, (pid_t)event.pid);
		if (!process || !is_in_window)
			continue;
		if (event.kind == PROCESS_EXITED)
			processes_remove(session, process, (int64_t)event.time_ns);
		else if (event.kind != PROCESS_LOST_ANCHOR ||
			 event.other_id == process->verdict.anchor_tid)
			process_go_blind(process, (int64_t)event.time_ns, "change at the end");
	}
}

static int adopt_one(struct session *session, pid_t pid, struct error *err)
{
	auto_close int pidfd = target_open(pid, err);
	struct traced_process *process;
	int status;

	if (pidfd < 0)
		return pidfd;
	process = processes_add(session, pid);
	if (!process || tables_add_process(session->tracer, pid, false))
		return fail_no_memory(err);
	/* From here on the kernel side would see it exit. */
	status = target_has_exited(pidfd) ? fail(err, -ESRCH, "process %d has ended", pid)
					  : arming_hook_loader(session, process, err);
	if (status >= 0)
		status = process_take_in_code(session, process, 0, NULL, err);
	if (status == -ESRCH) {
		tables_remove_process(session->tracer, pid);
		processes_remove(session, process, 0);
	}
	return status;
}

int following_adopt(struct session *session, pid_t pid, struct error *err)
{
	auto_vec pid_list children = { 0 };
	int status = adopt_one(session, pid, err);

	if (status || !session->options->follow)
		return status;
	/* Its later children are announced, so none falls between the two. */
	if (target_list_children(pid, &children))
		return fail_no_memory(err);
	for (size_t i = 0; i < children.count && !status; i++)
		status = contain_failure(session, children.items[i],
					 following_adopt(session, children.items[i], err), err);
	return status;
}

int following_await_command(struct session *session, bool *is_held, struct error *err)
{
	struct pollfd wait = { .fd = tracer_event_fd(session->tracer), .events = POLLIN };
	struct process_event event;

	while (!session->target_has_ended) {
		int status;

		if (!tracer_next_event(session->tracer, &event)) {
			poll(&wait, 1, -1);
			continue;
		}
		status = handle_event(session, &event, err);
		*is_held = event.flags & PROCESS_IS_HELD;
		if (status && status != -ESRCH)
			return status < 0 ? status : 0;
		if (*is_held)
			launch_resume(&session->launch);
	}
	return fail(err, -ESRCH, "%s ended before it could be traced; run it alone to see why",
		    session->options->command[0]);
}
