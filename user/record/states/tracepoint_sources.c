// SPDX-License-Identifier: MIT
#include "record/states/tracepoint_sources.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/suggest.h"
#include "kernel/perf_events.h"
#include "kernel/tracepoints.h"

struct search {
	struct suggestions near;
	struct suggestions elsewhere; /* the same name in another category */
};

static void search_free(struct search *search)
{
	suggestions_free(&search->near);
	suggestions_free(&search->elsewhere);
}

static void consider(void *context, const char *name)
{
	struct search *search = context;

	suggestions_offer(&search->near, name);
	if (!search->elsewhere.count &&
	    !strcmp(strchrnul(name, ':'), strchrnul(search->near.wanted, ':'))) {
		search->elsewhere.wanted = name;
		suggestions_offer(&search->elsewhere, name);
	}
}

static int refuse_name(int events, const char *name, struct error *err)
{
	auto_cleanup(search_free) struct search search = { .near.wanted = name };
	auto_free char *near = NULL;

	tracepoints_visit(events, consider, &search);
	near = suggestions_text(search.elsewhere.count ? &search.elsewhere : &search.near);
	if (near)
		return fail(err, -ENOENT, "this kernel has no tracepoint %s; did you mean %s?",
			    name, near);
	return fail(
		err, -ENOENT,
		"this kernel has no tracepoint %s; load its module, or see 'perf list tracepoint'",
		name);
}

static int plan_tracepoint(const struct probe_request *request, size_t index,
			   struct planned_tracepoint *planned, struct error *err)
{
	auto_close int events = tracepoints_open_events(err);
	const char *name = tracepoint_name(request);
	auto_free char *format = NULL;

	if (events < 0)
		return events;
	format = tracepoint_read_format(events, name);
	if (format)
		return tracepoint_plan(request, index, format, planned, err);
	if (errno == ENOENT || errno == ENOTDIR)
		return refuse_name(events, name, err);
	return fail(err, -EIO, "cannot read the format of %s: %s; run as root", name,
		    strerror(errno));
}

/* The kernel takes a program once for each tracepoint, so states that share one share a list. */
static int attach_all_with_id(struct session *session, const struct planned_tracepoint *planned,
			      uint32_t id, descriptor_list *links, struct error *err)
{
	size_t first = session->operations_stored;
	int link;

	for (size_t i = 0; i < session->options->tracepoint_count; i++) {
		const struct sampling *sampling = &planned[i].compiled.sampling;

		if (planned[i].id != id)
			continue;
		if (session->operations_stored + sampling->at_entry.count >
			    first + MAX_OPERATIONS ||
		    tables_store_operations(session->tracer, session->operations_stored,
					    sampling->at_entry.items, sampling->at_entry.count))
			return fail(
				err, -E2BIG,
				"the states of one tracepoint take over %d operations; drop some",
				MAX_OPERATIONS);
		session->operations_stored += sampling->at_entry.count;
	}
	if (vec_reserve(links, links->count + 1))
		return fail_no_memory(err);
	link = tracepoint_attach(session->tracer, id, first, session->operations_stored);
	return link < 0 ? perf_event_fail(err, link, "attach to the tracepoint")
			: vec_push(links, link);
}

static bool repeats_earlier(const struct planned_tracepoint *planned, size_t index)
{
	for (size_t i = 0; i < index; i++)
		if (planned[i].id == planned[index].id)
			return true;
	return false;
}

int tracepoint_sources_open(struct session *session, struct planned_tracepoint *planned,
			    descriptor_list *links, struct error *err)
{
	const struct record_options *options = session->options;
	int status = 0;

	for (size_t i = 0; i < options->tracepoint_count && !status; i++)
		status = plan_tracepoint(&options->requests[options->request_count + i],
					 options->request_count + i, &planned[i], err);
	for (size_t i = 0; i < options->tracepoint_count && !status; i++)
		if (!repeats_earlier(planned, i))
			status = attach_all_with_id(session, planned, planned[i].id, links, err);
	return status;
}
