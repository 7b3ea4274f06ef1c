// SPDX-License-Identifier: MIT
#include "record/processes/upkeep.h"

#include "base/clock.h"
#include "record/probes/arming.h"
#include "record/probes/children.h"
#include "record/processes/processes.h"
#include "symbols/process.h"

#define CHECK_INTERVAL_NS (250 * NS_PER_MS)

static int check_process(struct session *session, struct traced_process *process, struct error *err)
{
	bool seccomp_matters = !features_have(&session->features, FEATURE_URETPROBE_UNDER_SECCOMP);
	struct process_traits traits = { 0 };
	int64_t since_ns = process->checked_ns;
	pid_t anchor_tid = (pid_t)process->verdict.anchor_tid;
	bool has_multi_links = false;

	process->checked_ns = monotonic_ns();
	/* After an exec that is not handled yet, another thread may have its id. */
	if (anchor_tid && process_live_thread(anchor_tid, err) == anchor_tid &&
	    !tracer_has_event(session->tracer))
		process->anchor_seen_ns = process->checked_ns;
	vec_for_each(attachment, &process->attachments)
		has_multi_links |= attachment->kind != LINK_PERF_EVENT;
	/* Without its main thread, any change to these probes makes the kernel take them out. */
	if (process->main_thread_gone && has_multi_links && !arming_is_in_place(session, process))
		return process_relink(session, process, since_ns, "thread exit", err);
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
			processes_note_exit(session, session->processes.items[i]->pid,
					    monotonic_ns());
	if (tables_list_processes(session->tracer, &pids))
		return fail_no_memory(err);
	for (size_t i = 0; i < pids.count && !status; i++) {
		struct traced_process *process = session_find_process(session, pids.items[i]);

		process = process ? process : processes_add(session, pids.items[i]);
		if (!process)
			return fail_no_memory(err);
		session->target_has_ended &= session->options->command != NULL;
		process->knows_loader = false;
		status = arming_hook_loader(session, process, err);
		if (status >= 0)
			status = process_take_in_code(session, process, since_ns, cause, err);
		status = processes_contain_failure(session, process->pid, status, err);
	}
	session->children_need_cleaning = !session->options->follow;
	return status;
}

int upkeep_run(struct session *session, struct error *err)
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
			status = processes_contain_failure(
				session, process->pid, check_process(session, process, err), err);
	}
	children_clean(session);
	return status;
}
