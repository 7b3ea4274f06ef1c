// SPDX-License-Identifier: MIT
#include "record/processes/following.h"

#include <poll.h>

#include "base/clock.h"
#include "record/probes/arming.h"
#include "record/probes/children.h"
#include "record/processes/processes.h"

#define EVENTS_PER_TURN 64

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
	const struct traced_process *parent = session_find_process(session, (pid_t)event->other_id);
	bool shares_memory = event->flags & PROCESS_SHARES_MEMORY;
	struct traced_process *child;
	int status;

	if (!session->options->follow) {
		session->saw_untraced_children = true;
		session->children_need_cleaning |= !shares_memory;
		return 0;
	}
	if (session_find_process(session, (pid_t)event->pid))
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
	status = processes_prepare_for_child(session, child, err);
	return status || child->awaits_exec ? status : arm_child(session, child, err);
}

/* Returns 1 if there is nothing to plan until the loader announces the libraries, else 0. */
static int prepare_new_program(struct session *session, struct traced_process *process,
			       const struct process_event *event, struct error *err)
{
	bool is_held = event->flags & PROCESS_IS_HELD;
	bool lost_anchor = (process->main_thread_gone || (event->flags & PROCESS_CHANGED_LEADER)) &&
			   process->linked_ns < (int64_t)event->time_ns;
	int status = 0;

	processes_end_program(session, process->pid, (int64_t)event->time_ns);
	process->awaits_exec = false;
	process->main_thread_gone = false;
	process->is_mapped_as_planned = false;
	process->knows_loader = false;
	if (lost_anchor)
		status = process_relink(session, process, is_held ? 0 : (int64_t)event->time_ns,
					"exec", err);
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
	return process_relink(session, process, process->anchor_seen_ns, "thread exit", err);
}

static int handle_event(struct session *session, const struct process_event *event,
			struct error *err)
{
	struct traced_process *process = session_find_process(session, (pid_t)event->pid);

	switch (event->kind) {
	case PROCESS_FORKED:
		return handle_fork(session, event, err);
	case PROCESS_EXITED:
		processes_note_exit(session, (pid_t)event->pid, (int64_t)event->time_ns);
		return 0;
	case PROCESS_LOST_ANCHOR:
		return process ? handle_lost_anchor(session, process, event, err) : 0;
	default:
		if (process)
			return handle_new_code(session, process, event, err);
		processes_end_program(session, (pid_t)event->pid, (int64_t)event->time_ns);
		return 0;
	}
}

int following_handle_events(struct session *session, struct error *err)
{
	struct process_event event;
	int status = 0;

	/* Only so many at a time, so that the rows are drained during a storm of them. */
	for (int i = 0; i < EVENTS_PER_TURN && !status; i++) {
		if (!tracer_next_event(session->tracer, &event))
			break;
		status = processes_contain_failure(session, (pid_t)event.pid,
						   handle_event(session, &event, err), err);
		if (event.flags & PROCESS_IS_HELD)
			launch_resume(&session->launch);
	}
	children_clean(session);
	return status;
}

void following_stop(struct session *session)
{
	struct process_event event;

	tables_remove_process(session->tracer, session->target_pid);
	if (session->options->command)
		tracer_wait_for_programs(session->tracer);
	while (tracer_next_event(session->tracer, &event)) {
		struct traced_process *process = session_find_process(session, (pid_t)event.pid);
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
