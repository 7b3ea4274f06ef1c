// SPDX-License-Identifier: MIT
#include "record/probes/arming.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "record/governor/budget_state.h"
#include "record/probes/attachment.h"
#include "record/probes/companions.h"
#include "record/probes/functions.h"
#include "record/probes/probes.h"
#include "record/target/target.h"

/* One refused instruction fails its whole link, so halve the functions until it stands alone. */
static int attach_functions(struct session *session, struct traced_process *process,
			    const size_t *functions, size_t count, struct anchor anchor,
			    struct error *err)
{
	struct attachment attachment = attachment_for(session, functions[0]);
	int status = probes_build(session, functions, count, process->verdict.link_tag,
				  &attachment.set, err);

	if (status) {
		attachment_free(session, &attachment);
		return status;
	}
	status = attachment_add(session, process, &attachment, anchor, err);
	if (!status && process->is_mapped_as_planned &&
	    !attachment_has_breakpoint(session, process, &attachment)) {
		for (size_t i = 0; i < count; i++)
			functions_note_trouble(session, functions[i], TROUBLE_NO_BREAKPOINT);
		process->has_dead_probes = true;
	}
	if (status != -ENOTSUP)
		return status;
	closer_wait(session->closer);
	if (count == 1) {
		functions_note_trouble(
			session, functions[0],
			"not traced: the kernel will not probe one of its instructions");
		return 0;
	}
	status = attach_functions(session, process, functions, count / 2, anchor, err);
	return status ? status
		      : attach_functions(session, process, functions + count / 2, count - count / 2,
					 anchor, err);
}

/* Functions that compare equal can share a link. */
static int compare_functions(const void *left, const void *right, void *context)
{
	const struct session *session = context;
	size_t a = *(const size_t *)left, b = *(const size_t *)right;
	const struct traced_function *functions = session->functions.items;
	size_t file_a = plan_function(session->plan, a)->file;
	size_t file_b = plan_function(session->plan, b)->file;

	if (functions[a].group != functions[b].group)
		return functions[a].group < functions[b].group ? -1 : 1;
	if (file_a != file_b)
		return file_a < file_b ? -1 : 1;
	if (functions[a].method != functions[b].method)
		return (int)functions[a].method - (int)functions[b].method;
	return (int)functions[a].evidence_round - (int)functions[b].evidence_round;
}

static void drop_withheld(const struct session *session, function_list *functions)
{
	size_t kept = 0;

	vec_for_each(function, functions)
		if (!session->functions.items[*function].is_withheld)
			functions->items[kept++] = *function;
	functions->count = kept;
}

int arming_catch_up(struct session *session, struct traced_process *process, struct error *err)
{
	auto_vec function_list due = { 0 };
	struct anchor anchor;
	int status;

	if (session->budget && budget_group_functions(session))
		return fail_no_memory(err);
	if (session_read_queue(session, &process->queue_position, &due))
		return fail_no_memory(err);
	drop_withheld(session, &due);
	if (!due.count)
		return 0;
	status = anchor_choose(session, process, &anchor, err);
	qsort_r(due.items, due.count, sizeof(due.items[0]), compare_functions, session);
	for (size_t first = 0, end = 0; first < due.count && !status; first = end) {
		while (end < due.count &&
		       !compare_functions(&due.items[first], &due.items[end], session))
			end++;
		/* Companions first, so that no call is entered and then only partly watched. */
		status = companions_attach(session, process, &due.items[first], end - first, anchor,
					   err)
				 ?: attach_functions(session, process, &due.items[first],
						     end - first, anchor, err);
	}
	return status ? status : 1;
}

static int attach_hook(struct session *session, struct traced_process *process,
		       const struct loader_hook *hook, struct error *err)
{
	struct attachment attachment = {
		.set = { .job = JOB_LOADER, .file = plan_file(session->plan, hook->file)->fd },
		.file = hook->file,
	};
	struct anchor anchor;
	int status;

	vec_for_each(attached, &process->attachments)
		if (attached->set.job == JOB_LOADER && attached->file == hook->file)
			return 0;
	status = anchor_choose(session, process, &anchor, err);
	if (status)
		return status;
	if (probe_set_add(&attachment.set, hook->file_offset,
			  hook->has_state ? hook->state_distance : 0)) {
		attachment_free(session, &attachment);
		return fail_no_memory(err);
	}
	return attachment_add(session, process, &attachment, anchor, err);
}

int arming_hook_loader(struct session *session, struct traced_process *process, struct error *err)
{
	int status = 0;

	if (session_check_alive(session, process, err))
		return -ESRCH;
	/* With no function to probe, new code is of no interest. */
	if (!session->options->request_count)
		return 0;
	if (!process->knows_loader) {
		status = plan_find_loader_hook(session->plan, process->pid, &process->hook,
					       &process->has_interpreter, err);
		if (status < 0)
			return status;
		/* A debugger keeps its own breakpoint there, which ours would swallow and erase. */
		process->has_hook = status && !target_is_debugged(process->pid);
		process->knows_loader = true;
	}
	if (!process->has_hook)
		return 0;
	status = attach_hook(session, process, &process->hook, err);
	if (status == -ENOTSUP)
		process->has_hook = false;
	else if (status)
		return status;
	return process->has_hook;
}

int arming_relink(struct session *session, struct traced_process *process, struct error *err)
{
	bool are_dead = process->anchor_has_exited;
	descriptor_list old = { 0 };
	int status = 0;

	arming_reclaim_links(session, process);
	process->verdict.relinked_ns = UINT64_MAX;
	tables_set_verdict(session->tracer, process->pid, &process->verdict);
	vec_for_each(attachment, &process->attachments) {
		are_dead &= attachment->kind == LINK_PERF_EVENT;
		vec_for_each(link, &attachment->links)
			if (vec_push(&old, *link))
				close(*link);
		attachment->links.count = 0;
	}
	arming_detach_all(session, process);
	/*
	 * Old links would run at the new breakpoints and count each call twice. Only the perf
	 * events of a thread that has exited do not, and closing those first would hold up the new
	 * ones.
	 */
	if (!are_dead) {
		closer_submit(session->closer, &old);
		closer_wait(session->closer);
	}
	process->verdict.anchor_tid = 0;
	process->verdict.link_tag = 0;
	process->anchor_has_exited = false;
	process->linked_ns = 0;
	process->queue_position = 0;
	status = arming_catch_up(session, process, err);
	if (status >= 0)
		status = arming_hook_loader(session, process, err);
	closer_submit(session->closer, &old);
	process->verdict.relinked_ns = monotonic_ns();
	tables_set_verdict(session->tracer, process->pid, &process->verdict);
	return status < 0 ? status : 0;
}

int arming_restore(struct session *session, struct traced_process *process, uint32_t group,
		   struct error *err)
{
	int status = process->pid ? session_check_alive(session, process, err) : 0;

	vec_for_each(attachment, &process->attachments) {
		if (status || attachment->group != group ||
		    !attachment_is_paused(session, attachment))
			continue;
		/* A multi link would never fire, and a perf event would not go in time. */
		if (process->main_thread_gone && attachment->kind != LINK_PERF_EVENT) {
			governor_give_up(&session->budget->governor, group);
			return 0;
		}
		status = attachment_place(session, attachment, err);
		closer_submit(session->closer, &attachment->links);
	}
	return status;
}

void arming_reclaim_links(struct session *session, struct traced_process *process)
{
	vec_for_each(attachment, &process->attachments)
		attachment_reclaim_links(session, attachment);
}

bool arming_is_in_place(const struct session *session, const struct traced_process *process)
{
	vec_for_each(attachment, &process->attachments)
		if (!attachment_has_breakpoint(session, process, attachment))
			return false;
	return true;
}

void arming_detach_revoked(struct session *session, struct traced_process *process,
			   enum revocation revocation)
{
	size_t kept = 0;

	vec_for_each(attachment, &process->attachments) {
		if (revocation == REVOKED_PROOF ? attachment->serves_uretprobes
						: attachment->on_evidence)
			attachment_free(session, attachment);
		else
			process->attachments.items[kept++] = *attachment;
	}
	process->attachments.count = kept;
}

void arming_detach_all(struct session *session, struct traced_process *process)
{
	vec_for_each(attachment, &process->attachments)
		attachment_free(session, attachment);
	vec_free(&process->attachments);
}
