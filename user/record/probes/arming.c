// SPDX-License-Identifier: MIT
#include "record/probes/arming.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/log.h"
#include "record/governor/budget_state.h"
#include "record/probes/functions.h"
#include "record/probes/overwrites.h"
#include "record/probes/probes.h"
#include "record/processes/processes.h"
#include "record/target/target.h"
#include "symbols/process.h"

#define BREAKPOINT 0xcc

/* What the links of one process hang on. */
struct anchor {
	enum link_kind kind;
	pid_t id;
};

/* NULL for probes that are never paused. */
static struct governor *governor_of(const struct session *session,
				    const struct attachment *attachment)
{
	return session->budget && attachment->holder ? &session->budget->governor : NULL;
}

static void reclaim_links(struct session *session, struct attachment *attachment)
{
	struct governor *governor = governor_of(session, attachment);

	if (governor)
		governor_hand_back(governor, attachment->group, attachment->holder,
				   &attachment->links);
}

static bool is_paused(const struct session *session, const struct attachment *attachment)
{
	struct governor *governor = governor_of(session, attachment);

	return governor && !governor_holds(governor, attachment->group, attachment->holder);
}

static void attachment_free(struct session *session, struct attachment *attachment)
{
	reclaim_links(session, attachment);
	closer_submit(session->closer, &attachment->links);
	probe_set_free(&attachment->set);
}

/* A multi link follows the main thread's address space, which is gone once that thread is. */
static int choose_anchor(struct session *session, struct traced_process *process,
			 struct anchor *anchor, struct error *err)
{
	pid_t tid = process->verdict.anchor_tid;

	*anchor = (struct anchor){ session->link_kind, process->pid };
	if (!process->pid)
		return 0;
	if (process_check_alive(session, process, err))
		return -ESRCH;
	if (!process->linked_ns)
		process->linked_ns = process->anchor_seen_ns = monotonic_ns();
	if (!tid)
		tid = process_live_thread(process->pid, err);
	if (tid < 0)
		return tid;
	process->main_thread_gone |= tid != process->pid;
	if (session->link_kind != LINK_PERF_EVENT && !process->main_thread_gone)
		return 0;
	*anchor = (struct anchor){ LINK_PERF_EVENT, tid };
	if (!process->verdict.anchor_tid)
		process->verdict.link_tag = ++session->link_tags;
	process->verdict.anchor_tid = tid;
	return tables_set_verdict(session->tracer, process->pid, &process->verdict)
		       ? fail_no_memory(err)
		       : 0;
}

static int place_links(struct session *session, struct attachment *attachment, struct error *err)
{
	struct governor *governor = governor_of(session, attachment);
	int64_t start_ns = governor ? clock_ns(CLOCK_THREAD_CPUTIME_ID) : 0;
	struct held_links held = { .holder = attachment->holder,
				   .are_perf_events = attachment->kind == LINK_PERF_EVENT };
	int status;

	if (governor && !governor_wants_probes(governor, attachment->group))
		return 0;
	status = overwrites_guard(session, attachment->file, err)
			 ?: links_attach(session->tracer, attachment->kind, attachment->anchor_id,
					 &attachment->set, &attachment->links, err);
	if (!governor || status)
		return status;
	/* The target may have waited all that time, for its address space or for the CPU. */
	held.cost_ns = (double)(clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns);
	held.links = attachment->links;
	attachment->links = (descriptor_list){ 0 };
	governor_hold(governor, attachment->group, held);
	return 0;
}

/* Takes the attachment, whatever happens. */
static int attach(struct session *session, struct traced_process *process,
		  struct attachment *attachment, struct anchor anchor, struct error *err)
{
	int status;

	attachment->kind = anchor.kind;
	attachment->anchor_id = anchor.id;
	status = place_links(session, attachment, err);
	if (!status && vec_push(&process->attachments, *attachment))
		status = fail_no_memory(err);
	if (status)
		attachment_free(session, attachment);
	return status;
}

static bool has_breakpoint(const struct session *session, const struct traced_process *process,
			   const struct attachment *attachment)
{
	struct error ignored;
	uint64_t address;
	uint8_t byte;

	return !attachment->set.offsets.count ||
	       !plan_runtime_address(session->plan, process->pid, attachment->file,
				     attachment->set.offsets.items[0], &address) ||
	       process_read_memory(process->pid, address, &byte, 1, &ignored) ||
	       byte == BREAKPOINT || is_paused(session, attachment);
}

static struct attachment attachment_for(struct session *session, size_t function)
{
	size_t file = plan_function(session->plan, function)->file;

	return (struct attachment){
		.set.file = plan_file(session->plan, file)->fd,
		.file = file,
		.evidence_round = session->functions.items[function].evidence_round,
		.group = session->functions.items[function].group,
		.holder = session->budget ? ++session->budget->holders : 0,
	};
}

/* As for functions, a link that is refused is halved until the cause stands alone. */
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
	status = attach(session, process, &attachment, anchor, err);
	if (status != -ENOTSUP)
		return status;
	closer_wait(session->closer);
	if (count == 1) {
		session->companions->note_refusal(session, all->cookies.items[first]);
		return 0;
	}
	return attach_companion(session, process, companion, first, count / 2, function, anchor,
				err)
		       ?: attach_companion(session, process, companion, first + count / 2,
					   count - count / 2, function, anchor, err);
}

static int attach_companions(struct session *session, struct traced_process *process,
			     const size_t *functions, size_t count, struct anchor anchor,
			     struct error *err)
{
	auto_vec companion_list companions = { 0 };
	int status;

	if (!session->companions)
		return 0;
	status = session->companions->build(session, process->pid, functions, count, &companions,
					    err);
	vec_for_each(companion, &companions) {
		status = status
				 ?: attach_companion(session, process, companion, 0,
						     companion->set.offsets.count, functions[0],
						     anchor, err);
		probe_set_free(&companion->set);
	}
	return status;
}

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
	status = attach(session, process, &attachment, anchor, err);
	if (!status && process->is_mapped_as_planned &&
	    !has_breakpoint(session, process, &attachment)) {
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

int arming_catch_up(struct session *session, struct traced_process *process, struct error *err)
{
	auto_vec VEC(size_t) due = { 0 };
	struct anchor anchor;
	int status;

	if (session->budget && budget_group_functions(session))
		return fail_no_memory(err);
	for (; process->queue_position < session->arming_queue.count; process->queue_position++) {
		size_t function = session->arming_queue.items[process->queue_position];

		if (session->functions.items[function].queue_position == process->queue_position &&
		    vec_push(&due, function))
			return fail_no_memory(err);
	}
	if (!due.count)
		return 0;
	status = choose_anchor(session, process, &anchor, err);
	qsort_r(due.items, due.count, sizeof(due.items[0]), compare_functions, session);
	for (size_t first = 0, end = 0; first < due.count && !status; first = end) {
		while (end < due.count &&
		       !compare_functions(&due.items[first], &due.items[end], session))
			end++;
		/* Companions first, so that no call is entered and then only partly watched. */
		status = attach_companions(session, process, &due.items[first], end - first, anchor,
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
	status = choose_anchor(session, process, &anchor, err);
	if (status)
		return status;
	if (probe_set_add(&attachment.set, hook->file_offset,
			  hook->has_state ? hook->state_distance : 0)) {
		attachment_free(session, &attachment);
		return fail_no_memory(err);
	}
	return attach(session, process, &attachment, anchor, err);
}

int arming_hook_loader(struct session *session, struct traced_process *process, struct error *err)
{
	int status = 0;

	if (process_check_alive(session, process, err))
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
	int status = process->pid ? process_check_alive(session, process, err) : 0;

	vec_for_each(attachment, &process->attachments) {
		if (status || attachment->group != group || !is_paused(session, attachment))
			continue;
		/* A multi link would never fire, and a perf event would not go in time. */
		if (process->main_thread_gone && attachment->kind != LINK_PERF_EVENT) {
			governor_give_up(&session->budget->governor, group);
			return 0;
		}
		status = place_links(session, attachment, err);
		closer_submit(session->closer, &attachment->links);
	}
	return status;
}

void arming_reclaim_links(struct session *session, struct traced_process *process)
{
	vec_for_each(attachment, &process->attachments)
		reclaim_links(session, attachment);
}

bool arming_is_in_place(const struct session *session, const struct traced_process *process)
{
	vec_for_each(attachment, &process->attachments)
		if (!has_breakpoint(session, process, attachment))
			return false;
	return true;
}

void arming_detach_revoked(struct session *session, struct traced_process *process)
{
	uint32_t revoked_rounds = tracer_controls(session->tracer)->revoked_rounds;
	size_t kept = 0;

	vec_for_each(attachment, &process->attachments) {
		if (attachment->evidence_round && attachment->evidence_round <= revoked_rounds)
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

static void clean_file(struct session *session, const struct traced_process *process, size_t file)
{
	auto_cleanup(probe_set_free) struct probe_set idle = {
		.job = JOB_SITE, .file = plan_file(session->plan, file)->fd
	};
	descriptor_list links = { 0 };
	struct error err;
	int status = 0;

	vec_for_each(attachment, &process->attachments)
		if (attachment->file == file && attachment->kind != LINK_PERF_EVENT)
			vec_for_each(offset, &attachment->set.offsets)
				status |= probe_set_add(&idle, *offset, 0);
	if (!status &&
	    links_attach(session->tracer, session->link_kind, getpid(), &idle, &links, &err))
		log_debug("cannot clean forked children: %s", err.message);
	closer_submit(session->closer, &links);
}

/* Removing any consumer makes the kernel clear the breakpoint from every process that has none. */
void arming_clean_children(struct session *session, const struct traced_process *process)
{
	for (size_t file = 0; file < plan_file_count(session->plan); file++)
		clean_file(session, process, file);
}
