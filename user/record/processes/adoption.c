// SPDX-License-Identifier: MIT
#include "record/processes/adoption.h"

#include "base/cleanup.h"
#include "record/probes/arming.h"
#include "record/processes/processes.h"
#include "record/target/target.h"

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

int adoption_adopt(struct session *session, pid_t pid, struct error *err)
{
	auto_vec pid_list children = { 0 };
	int status = adopt_one(session, pid, err);

	if (status || !session->options->follow)
		return status;
	/* Its later children are announced, so none falls between the two. */
	if (target_list_children(pid, &children))
		return fail_no_memory(err);
	for (size_t i = 0; i < children.count && !status; i++)
		status = processes_contain_failure(session, children.items[i],
						   adoption_adopt(session, children.items[i], err),
						   err);
	return status;
}
