// SPDX-License-Identifier: MIT
#include "record/probes/children.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/log.h"

/* Cleaning locks the address space of every user of the file, so a fork storm must not drive it. */
#define CLEANING_INTERVAL_NS (100 * NS_PER_MS)

/* Removing any consumer makes the kernel clear the breakpoint from every process that has none. */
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

void children_clean(struct session *session)
{
	const struct traced_process *target = session_find_process(session, session->target_pid);
	int64_t now_ns = monotonic_ns();

	if (!session->children_need_cleaning || !target || !closer_is_idle(session->closer) ||
	    now_ns - session->cleaned_ns < CLEANING_INTERVAL_NS)
		return;
	session->children_need_cleaning = false;
	session->cleaned_ns = now_ns;
	for (size_t file = 0; file < plan_file_count(session->plan); file++)
		clean_file(session, target, file);
}
