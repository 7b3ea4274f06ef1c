// SPDX-License-Identifier: MIT
#include "record/probes/companions.h"

/* A link that is refused is halved until the cause stands alone. */
static int attach_companion(struct session *session, struct traced_process *process,
			    const struct companion *companion, size_t first, size_t count,
			    size_t function, struct anchor anchor, struct error *err)
{
	const struct probe_set *all = &companion->set;
	struct attachment attachment = attachment_for(session, function);
	int status = 0;

	attachment.set = (struct probe_set){ .job = all->job, .file = all->file };
	attachment.file = companion->file;
	for (size_t i = first; i < first + count && !status; i++)
		status = probe_set_add(&attachment.set, all->offsets.items[i],
				       all->cookies.items[i]);
	if (status) {
		attachment_free(session, &attachment);
		return fail_no_memory(err);
	}
	status = attachment_add(session, process, &attachment, anchor, err);
	if (status != -ENOTSUP)
		return status;
	closer_wait(session->closer);
	if (count == 1) {
		session->hooks.companions->note_refusal(session, all->cookies.items[first]);
		return 0;
	}
	return attach_companion(session, process, companion, first, count / 2, function, anchor,
				err)
		       ?: attach_companion(session, process, companion, first + count / 2,
					   count - count / 2, function, anchor, err);
}

int companions_attach(struct session *session, struct traced_process *process,
		      const size_t *functions, size_t count, struct anchor anchor,
		      struct error *err)
{
	auto_vec companion_list companions = { 0 };
	int status;

	if (!session->hooks.companions)
		return 0;
	status = session->hooks.companions->build(session, process->pid, functions, count,
						  &companions, err);
	vec_for_each(companion, &companions) {
		status = status
				 ?: attach_companion(session, process, companion, 0,
						     companion->set.offsets.count, functions[0],
						     anchor, err);
		probe_set_free(&companion->set);
	}
	return status;
}
