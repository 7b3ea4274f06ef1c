// SPDX-License-Identifier: MIT
#include "record/processes/processes.h"

#include "base/clock.h"
#include "base/log.h"
#include "record/probes/arming.h"
#include "record/probes/functions.h"
#include "record/rows/consumer.h"
#include "record/rows/open_calls.h"
#include "record/rows/spans.h"
#include "record/states/states.h"

struct traced_process *processes_add(struct session *session, pid_t pid)
{
	struct traced_process *process = calloc(1, sizeof(*process));

	if (!process || vec_push(&session->processes, process)) {
		free(process);
		return NULL;
	}
	process->pid = pid;
	process->checked_ns = monotonic_ns();
	return process;
}

static void record_blind_interval(struct session *session, struct traced_process *process,
				  int64_t end_ns)
{
	struct blind_interval blind = {
		.pid = process->pid,
		.start_ns = process->blind_since_ns,
		.end_ns = end_ns,
		.cause = process->blind_cause,
	};

	process->blind_since_ns = 0;
	if (!blind.start_ns || !session->is_armed || end_ns <= session->started_ns ||
	    !session->options->request_count)
		return;
	if (blind.start_ns < session->started_ns)
		blind.start_ns = session->started_ns;
	if (blind.end_ns <= blind.start_ns)
		return;
	recording_add_blind_interval(session->recording, &blind);
	process->earlier_blind_until_ns = process->blind_until_ns;
	process->blind_from_ns = blind.start_ns;
	process->blind_until_ns = end_ns;
	session->was_ever_blind = true;
}

void processes_remove(struct session *session, struct traced_process *process, int64_t end_ns)
{
	record_blind_interval(session, process, end_ns);
	arming_detach_all(session, process);
	vec_for_each(slot, &session->processes)
		if (*slot == process)
			*slot = session->processes.items[--session->processes.count];
	free(process);
}

void process_go_blind(struct traced_process *process, int64_t since_ns, const char *cause)
{
	if (process->blind_since_ns)
		return;
	process->blind_since_ns = since_ns;
	process->blind_cause = cause;
}

void process_regain_sight(struct session *session, struct traced_process *process, int64_t now_ns)
{
	if (process->has_dead_probes)
		process_go_blind(process, now_ns, "some probes did not take");
	else
		record_blind_interval(session, process, now_ns);
}

/* Returns that are pending until then may go unseen, and must not pass for calls that raised. */
static void distrust_returns_until(struct session *session, uint64_t time_ns)
{
	vec_for_each(slot, &session->processes) {
		(*slot)->verdict.relinked_ns = time_ns;
		tables_set_verdict(session->tracer, (*slot)->pid, &(*slot)->verdict);
	}
}

/* The kernel side ignores probes on evidence at once. Those on a proof act until they are gone. */
static void drop_revoked_uretprobes(struct session *session, const struct traced_process *held,
				    enum revocation revocation)
{
	distrust_returns_until(session,
			       revocation == REVOKED_PROOF ? UINT64_MAX : (uint64_t)monotonic_ns());
	vec_for_each(slot, &session->processes) {
		arming_detach_revoked(session, *slot, revocation);
		if (*slot != held)
			process_go_blind(*slot, session->revoked_ns, "return method changed");
	}
	if (revocation != REVOKED_PROOF)
		return;
	closer_wait(session->closer);
	distrust_returns_until(session, monotonic_ns());
}

/* The others are not known to run the new code, but one that loads it later is then ready. */
static int arm_the_others(struct session *session, const struct traced_process *armed,
			  struct error *err)
{
	vec_for_each(slot, &session->processes) {
		struct traced_process *process = *slot;
		int status;

		if (process == armed || process->awaits_exec)
			continue;
		status = arming_catch_up(session, process, err);
		if (status < 0 && status != -ESRCH)
			return status;
		if (status <= 0)
			continue;
		process->extended_ns = monotonic_ns();
		process_regain_sight(session, process, process->extended_ns);
	}
	return 0;
}

/* Returns an enum revocation, or a negative errno. */
static int judge_code(struct session *session, struct traced_process *process, struct error *err)
{
	int64_t judged_ns = monotonic_ns();
	int status = session_check_alive(session, process, err);

	if (!status && session->options->request_count)
		status = plan_add_process(session->plan, process->pid, err);
	if (!status && session->processes.count > 1)
		status = plan_add_child(session->plan, err);
	if (status)
		return status;
	process->is_mapped_as_planned = true;
	process->verdict.judged_ns = judged_ns;
	return functions_update(session, err);
}

int process_take_in_code(struct session *session, struct traced_process *process,
			 int64_t changed_ns, const char *cause, struct error *err)
{
	int revoked = judge_code(session, process, err);
	int status, others = 0;

	/* Probes may also have come on another process's account since the code changed here. */
	if (changed_ns && (revoked < 0 || process->extended_ns > changed_ns ||
			   process->queue_position < session->arming_queue.count))
		process_go_blind(process, changed_ns, cause);
	if (revoked < 0)
		return revoked;
	if (revoked)
		drop_revoked_uretprobes(session, changed_ns ? NULL : process, revoked);
	/* Until they are gone, one process's would reach another through its new probes. */
	if (revoked && session->processes.count > 1)
		closer_wait(session->closer);
	tables_set_verdict(session->tracer, process->pid, &process->verdict);
	status = arming_catch_up(session, process, err);
	if (status >= 0)
		process_regain_sight(session, process, monotonic_ns());
	if (status >= 0 || status == -ESRCH)
		others = arm_the_others(session, process, err);
	/* Nothing else matters as much as being rid of them, and a held process must not go on. */
	if (revoked)
		closer_wait(session->closer);
	return others ? others : status < 0 ? status : 0;
}

int processes_prepare_for_child(struct session *session, const struct traced_process *child,
				struct error *err)
{
	int revoked = plan_add_child(session->plan, err) ?: functions_requeue_revoked(session, err);
	int status;

	if (revoked <= 0)
		return revoked;
	drop_revoked_uretprobes(session, NULL, revoked);
	status = arm_the_others(session, child, err);
	/* Until they are gone, they would reach the child through its own probes. */
	closer_wait(session->closer);
	return status;
}

int process_relink(struct session *session, struct traced_process *process, int64_t since_ns,
		   const char *cause, struct error *err)
{
	int status;

	process_go_blind(process, since_ns, cause);
	status = arming_relink(session, process, err);
	if (!status)
		process_regain_sight(session, process, monotonic_ns());
	return status;
}

void processes_end_program(struct session *session, pid_t pid, int64_t time_ns)
{
	/* Its last marks need its blind intervals and its objects, which end with it. */
	if (session->is_armed && (session->span_count || session->states))
		consumer_drain(session, time_ns);
	states_end_process(session, pid, time_ns);
	open_calls_end_process(session, pid, time_ns);
}

void processes_note_exit(struct session *session, pid_t pid, int64_t time_ns)
{
	struct traced_process *process = session_find_process(session, pid);

	processes_end_program(session, pid, time_ns);
	spans_end_process(session, pid, time_ns);
	if (process)
		processes_remove(session, process, time_ns);
	/*
	 * Following goes on while any descendant lives, but a command's status is due at its end.
	 */
	if (session->options->command ? pid == session->target_pid : !session->processes.count)
		session->target_has_ended = true;
}

int processes_contain_failure(struct session *session, pid_t pid, int status,
			      const struct error *err)
{
	struct traced_process *process = session_find_process(session, pid);

	if (status >= 0 || status == -ESRCH || status == -ENOMEM || !process)
		return status == -ENOMEM ? status : 0;
	if (!process->has_dead_probes)
		log_warning("process %d is not fully traced: %s", pid, err->message);
	process->has_dead_probes = true;
	process_regain_sight(session, process, monotonic_ns());
	return 0;
}
