// SPDX-License-Identifier: MIT
#include "record/session/session.h"

struct traced_process *session_find_process(const struct session *session, pid_t pid)
{
	vec_for_each(process, &session->processes)
		if ((*process)->pid == pid)
			return *process;
	return NULL;
}

int session_check_alive(const struct session *session, const struct traced_process *process,
			struct error *err)
{
	if (tables_have_process(session->tracer, process->pid))
		return 0;
	return fail(err, -ESRCH, "process %d has ended", process->pid);
}

int session_read_queue(const struct session *session, size_t *position, function_list *due)
{
	for (; *position < session->arming_queue.count; ++*position) {
		size_t function = session->arming_queue.items[*position];

		if (session->functions.items[function].queue_position == *position &&
		    vec_push(due, function))
			return -ENOMEM;
	}
	return 0;
}

bool session_was_blind(const struct session *session, pid_t pid, int64_t from_ns, int64_t until_ns)
{
	const struct traced_process *process = session_find_process(session, pid);

	return process &&
	       ((process->blind_since_ns && process->blind_since_ns < until_ns) ||
		(process->blind_until_ns > from_ns && process->blind_from_ns < until_ns) ||
		process->earlier_blind_until_ns > from_ns);
}
