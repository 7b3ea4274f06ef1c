// SPDX-License-Identifier: MIT
#include "record/branches/branches.h"

#include "base/cleanup.h"
#include "base/log.h"
#include "record/branches/branch_probes.h"
#include "record/bts/bts_source.h"
#include "record/edges/edge_store.h"
#include "record/mappings/address_spaces.h"

static bool is_wanted(const struct record_options *options)
{
	return options->branches.source != BRANCHES_OFF;
}

/* NULL, with an error, if the one that was asked for cannot be had. */
static const struct branch_source *choose_source(const struct record_options *options,
						 struct error *reason, struct error *err)
{
	enum branch_choice choice = options->branches.source;
	struct error obstacle;
	bool has_bts =
		choice != BRANCHES_PROBES && !bts_source_check(&options->branches, &obstacle);

	if (choice == BRANCHES_BTS && !has_bts) {
		error_set(err, "--branches=bts: %s; --branches=probes needs no hardware",
			  obstacle.message);
		return NULL;
	}
	if (choice != BRANCHES_AUTO) {
		error_set(reason, "--branches named it");
		return has_bts ? &bts_source : &probes_source;
	}
	if (has_bts && options->budget_percent <= 0) {
		error_set(reason, "this machine has Intel BTS");
		return &bts_source;
	}
	error_set(reason, "%s", has_bts ? "--budget cannot cap what BTS costs" : obstacle.message);
	return &probes_source;
}

static int open_branches(struct session *session, struct error *err)
{
	const struct branch_options *options = &session->options->branches;
	struct error reason;
	const struct branch_source *source = choose_source(session->options, &reason, err);
	struct branches *branches = source ? calloc(1, sizeof(*branches)) : NULL;
	int status;

	if (!branches)
		return source ? fail_no_memory(err) : -ENOTSUP;
	*branches = (struct branches){ .source = source, .reason = reason };
	session->branches = branches;
	status = edges_create(options, session->recording, &session->started_ns, &branches->edges,
			      err);
	if (!status)
		status = address_spaces_open(session, err);
	if (status)
		return status;
	session->hooks.take_row = source->take_row;
	log_status("branches come from %s, because %s", source->name, reason.message);
	return source->hooks.open ? source->hooks.open(session, err) : 0;
}

static const struct recorder *hooks_of(const struct session *session)
{
	return &session->branches->source->hooks;
}

static int start_branches(struct session *session, struct error *err)
{
	return hooks_of(session)->start ? hooks_of(session)->start(session, err) : 0;
}

static int descriptor_of_branches(const struct session *session)
{
	return hooks_of(session)->descriptor ? hooks_of(session)->descriptor(session) : -1;
}

static int run_branches(struct session *session, int64_t now_ns, struct error *err)
{
	return hooks_of(session)->run ? hooks_of(session)->run(session, now_ns, err) : 0;
}

static void stop_branches(struct session *session)
{
	const struct edges *edges = session->branches->edges;
	const struct ignored_names *ignored = edges->files.ignored;

	if (hooks_of(session)->stop)
		hooks_of(session)->stop(session);
	for (size_t i = 0; i < ignored->count; i++)
		if (!edges->files.was_matched[i])
			log_warning(
				"--ignore-edges-in %s left nothing out: no branch led to such a file",
				ignored->items[i]);
}

/* A call that gets no uretprobe loses its return too, which no buffer would have saved. */
static const char *advise_on_lost_branches(const struct session *session, uint64_t lost)
{
	const volatile __u64 *losses = tracer_controls(session->tracer)->losses;
	uint64_t returns = losses[LOSS_CODE_UNJUDGED] + losses[LOSS_UNSAFE_THREAD] +
			   losses[LOSS_NESTED_TOO_DEEP];

	/* The rest are mostly, but not all, for want of room. */
	if (lost < 2 * returns)
		return "the counts of edges are too low; most or all are the returns of lost calls, and have the same remedy";
	return "the counts of edges are too low; raise --buffer, or probe fewer functions";
}

/* So that every view warns of them. */
static void count_errors(struct session *session, const struct edges *edges)
{
	recording_count_error(
		session->recording, "edgeTableFull",
		"these branches are in no edge; leave code out with --ignore-edges-in",
		edges->branches_no_room);
	recording_count_error(session->recording, "branchLost",
			      advise_on_lost_branches(session, edges->branches_lost),
			      edges->branches_lost);
	recording_count_error(
		session->recording, "branchGap",
		"the counts of edges may be too low; 'uprof report --edges' gives the causes",
		edges->gap_count);
}

static int save_branches(struct session *session, struct error *err)
{
	struct branches *branches = session->branches;
	int status = hooks_of(session)->save ? hooks_of(session)->save(session, err) : 0;

	count_errors(session, branches->edges);
	return status
		       ?: edges_save(branches->edges, branches->source->name,
				     branches->reason.message, err);
}

static void close_branches(struct session *session)
{
	struct branches *branches = session->branches;

	if (!branches)
		return;
	if (hooks_of(session)->close)
		hooks_of(session)->close(session);
	session->hooks.take_row = NULL;
	edges_free(branches->edges);
	intmap_free(&branches->planned_files);
	intmap_free(&branches->mapped_files);
	free(take_pointer(session->branches));
}

const struct recorder branches_recorder = {
	.is_wanted = is_wanted,
	.open = open_branches,
	.start = start_branches,
	.descriptor = descriptor_of_branches,
	.run = run_branches,
	.stop = stop_branches,
	.save = save_branches,
	.close = close_branches,
};
