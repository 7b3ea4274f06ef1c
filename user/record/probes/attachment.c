// SPDX-License-Identifier: MIT
#include "record/probes/attachment.h"

#include "arch/frames.h"
#include "base/clock.h"
#include "record/governor/budget_state.h"
#include "record/probes/overwrites.h"
#include "symbols/process.h"

/* A multi link follows the main thread's address space, which is gone once that thread is. */
int anchor_choose(struct session *session, struct traced_process *process, struct anchor *anchor,
		  struct error *err)
{
	pid_t tid = process->verdict.anchor_tid;

	*anchor = (struct anchor){ session->link_kind, process->pid };
	if (!process->pid)
		return 0;
	if (session_check_alive(session, process, err))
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

/* NULL for probes that are never paused. */
static struct governor *governor_of(const struct session *session,
				    const struct attachment *attachment)
{
	return session->budget && attachment->holder ? &session->budget->governor : NULL;
}

void attachment_reclaim_links(struct session *session, struct attachment *attachment)
{
	struct governor *governor = governor_of(session, attachment);

	if (governor)
		governor_hand_back(governor, attachment->group, attachment->holder,
				   &attachment->links);
}

bool attachment_is_paused(const struct session *session, const struct attachment *attachment)
{
	struct governor *governor = governor_of(session, attachment);

	return governor && !governor_holds(governor, attachment->group, attachment->holder);
}

void attachment_free(struct session *session, struct attachment *attachment)
{
	attachment_reclaim_links(session, attachment);
	closer_submit(session->closer, &attachment->links);
	probe_set_free(&attachment->set);
}

int attachment_place(struct session *session, struct attachment *attachment, struct error *err)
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

int attachment_add(struct session *session, struct traced_process *process,
		   struct attachment *attachment, struct anchor anchor, struct error *err)
{
	int status;

	attachment->kind = anchor.kind;
	attachment->anchor_id = anchor.id;
	status = attachment_place(session, attachment, err);
	if (!status && vec_push(&process->attachments, *attachment))
		status = fail_no_memory(err);
	if (status)
		attachment_free(session, attachment);
	return status;
}

bool attachment_has_breakpoint(const struct session *session, const struct traced_process *process,
			       const struct attachment *attachment)
{
	struct error ignored;
	uint64_t address;
	uint8_t byte;

	return !attachment->set.offsets.count ||
	       !plan_runtime_address(session->plan, process->pid, attachment->file,
				     attachment->set.offsets.items[0], &address) ||
	       process_read_memory(process->pid, address, &byte, 1, &ignored) ||
	       byte == ARCH_BREAKPOINT || attachment_is_paused(session, attachment);
}

struct attachment attachment_for(struct session *session, size_t function)
{
	size_t file = plan_function(session->plan, function)->file;

	return (struct attachment){
		.set.file = plan_file(session->plan, file)->fd,
		.file = file,
		.serves_uretprobes = session->functions.items[function].method == METHOD_URETPROBE,
		.on_evidence = session->functions.items[function].evidence_round,
		.group = session->functions.items[function].group,
		.holder = session->budget ? ++session->budget->holders : 0,
	};
}
