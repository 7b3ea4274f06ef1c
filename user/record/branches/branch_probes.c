// SPDX-License-Identifier: MIT
#include "record/branches/branch_probes.h"

#include <inttypes.h>

#include "arch/shadow_stack.h"
#include "base/cleanup.h"
#include "base/log.h"
#include "base/text.h"
#include "kernel/branch_tables.h"
#include "record/budget/cost_warning.h"
#include "record/governor/budget_pauses.h"

/* Each takes a descriptor, and about a tenth of a second to remove. */
#define MAX_PERF_EVENT_PROBES 1024
/* With more, a row is not checked against each one's pauses. */
#define MAX_FUNCTIONS_CHECKED 64

_Static_assert((int)EFFECT_STAYS == CALL_GOES_ON && (int)EFFECT_RETURNS == CALL_RETURNS &&
		       (int)EFFECT_LEAVES == CALL_LEAVES &&
		       (int)EFFECT_LEAVES_TO_CALLEE == CALL_LEAVES_TO_CALLEE &&
		       (int)EFFECT_MAY_LEAVE == CALL_MAY_LEAVE &&
		       (int)BRANCH_LOOP_IF_NOT_ZERO == CONDITION_LOOP_IF_NOT_ZERO &&
		       (int)BRANCH_IF_NO_COUNT == CONDITION_NO_COUNT,
	       "effects and conditions pass to the kernel side as they are");

void branch_probes_mark_unknown(struct session *session, uint32_t number, const char *reason)
{
	struct branch_probes *probes = session->branch_probes;
	const struct branch *branch = &probes->plan.branches.items[number];

	edges_mark_unknown(branches_edges(session), probes->branches.items[number].site, reason);
	if (branch->in_callee)
		probes->callee_has_unknown_site = true;
	else
		probes->functions.items[branch->function].has_unknown_site = true;
}

static int publish_branch(struct session *session, const struct branch *branch)
{
	const struct instruction shape = { .flow = branch->flow, .condition = branch->condition };
	struct watched_branch watched = { .kind = branch_kind_of(&shape),
					  .site = NO_SITE,
					  .edge = EDGE_NOT_ASKED };

	if (branch->flow == FLOW_CALL || branch->flow == FLOW_INDIRECT_CALL ||
	    (branch->effect != EFFECT_STAYS && branch->effect != EFFECT_RETURNS))
		session->branch_probes->functions.items[branch->function].runs_others = true;
	if (branches_planned_point(session, branch->file, branch->address, &watched.at))
		watched.site = edges_site(branches_edges(session), watched.at, watched.kind,
					  branch->target);
	return vec_push(&session->branch_probes->branches, watched);
}

static int publish_branches(struct session *session)
{
	struct branch_probes *probes = session->branch_probes;
	const struct branch *example = NULL;
	size_t unknown = 0;

	for (size_t i = probes->branches.count; i < probes->plan.branches.count; i++)
		if (publish_branch(session, &probes->plan.branches.items[i]))
			return -ENOMEM;
		else if (probes->plan.branches.items[i].unknown && !unknown++)
			example = &probes->plan.branches.items[i];
	if (!example)
		return 0;
	for (size_t i = example - probes->plan.branches.items; i < probes->branches.count; i++)
		if (probes->plan.branches.items[i].unknown)
			branch_probes_mark_unknown(session, i,
						   probes->plan.branches.items[i].unknown);
	log_warning("%zu branch%s cannot be watched, such as that at %#" PRIx64
		    " in %s (%s); 'uprof report --edges' lists them",
		    unknown, unknown == 1 ? "" : "es", example->address,
		    text_base_name(plan_file(session->plan, example->file)->path),
		    example->unknown);
	return 0;
}

static int publish_probe(struct session *session, uint32_t number)
{
	struct branch_probes *probes = session->branch_probes;
	const struct branch_probe *probe = &probes->plan.probes.items[number];
	struct computed_branch computed = {
		.probe_address = probe->address,
		.part_start = probe->part.start,
		.part_end = probe->part.end,
		.file = probe->file,
		.steps = probe->steps,
	};

	if (intmap_put(&probes->probes_at, branch_key(probe->file, probe->address), number) ||
	    vec_push(&probes->hit_costs_ns, 0))
		return -ENOMEM;
	if (probe->computed == NO_BRANCH)
		return 0;
	computed.effect = probes->plan.branches.items[probe->computed].effect;
	return branch_tables_set_computed(session->tracer, number, &computed);
}

static int publish(struct session *session, size_t first_probe)
{
	struct branch_probes *probes = session->branch_probes;
	const struct branch_plan *plan = &probes->plan;
	int status = 0;

	while (!status && probes->functions.count < plan->functions.count)
		status = vec_push(
			&probes->functions,
			(struct watched_function){
				.infers_return = plan->functions.items[probes->functions.count]
							 .implies_return });
	status = status ?: publish_branches(session);
	for (size_t i = first_probe; i < plan->probes.count && !status; i++)
		status = publish_probe(session, i);
	/* Best effort: past the table's size, the branches would have no probes anyway. */
	for (; probes->callees_published < plan->callees.count; probes->callees_published++) {
		const struct callee_entry *callee = &plan->callees.items[probes->callees_published];

		branch_tables_add_callee(session->tracer,
					 (struct code_address){ callee->file, callee->address });
	}
	return status;
}

int branch_probes_catch_up(struct session *session, pid_t pid, struct error *err)
{
	struct branch_plan *plan = &session->branch_probes->plan;
	size_t known = plan->probes.count, refused = plan->callees_refused;

	if (plan->functions.count == plan_function_count(session->plan))
		return 0;
	if (branch_plan_update(plan, session->plan, pid) || publish(session, known))
		return fail_no_memory(err);
	log_debug("%zu probes watch %zu branches, those of %zu callees included",
		  plan->probes.count, plan->branches.count, plan->callees.count);
	refused = plan->callees_refused - refused;
	if (refused)
		log_warning("the branches of %zu callee%s are left out; -v says why", refused,
			    refused == 1 ? "" : "s");
	return 0;
}

static int open_probes(struct session *session, struct error *err)
{
	const struct record_options *options = session->options;
	bool has_perf_events = session->link_kind == LINK_PERF_EVENT;

	session->branch_probes = calloc(1, sizeof(*session->branch_probes));
	if (!session->branch_probes)
		return fail_no_memory(err);
	session->branch_probes->plan.options = (struct branch_plan_options){
		.depth = options->branches.depth,
		.most_probes = has_perf_events ? MAX_PERF_EVENT_PROBES : MAX_BRANCH_PROBES,
		.no_room =
			has_perf_events
				? "too many probes for a kernel without uprobe_multi links (Linux 6.6)"
				: "too many probes; lower --branch-depth",
		.offers_shadow_stacks = arch_offers_shadow_stacks(),
		.starts_processes = options->command || options->follow,
	};
	session->hooks.companions = &branch_companions;
	session->hooks.take_branch = branch_probes_take;
	return 0;
}

/* A pause that is still going on is noted only if it is cut off at `end_ns`. */
static void note_pauses(struct session *session, int64_t end_ns)
{
	struct branch_probes *probes = session->branch_probes;

	for (size_t i = 0; budget_has_paused(session) && i < probes->functions.count; i++) {
		struct watched_function *function = &probes->functions.items[i];
		int64_t from_ns, to_ns;

		if (!budget_last_pause(session, i, &from_ns, &to_ns) ||
		    from_ns == function->pause_noted_ns)
			continue;
		if (to_ns > end_ns)
			to_ns = end_ns;
		if (to_ns == INT64_MAX)
			continue;
		function->pause_noted_ns = from_ns;
		edges_note_gap(branches_edges(session), 0, from_ns, to_ns, "paused by the budget");
	}
}

/* A callee's traps outside any call make no record, but the target has paid for them. */
static void charge_idle_hits(struct session *session)
{
	volatile struct branch_controls *controls = branch_tables_controls(session->tracer);
	struct branch_probes *probes = session->branch_probes;

	for (int emulated = 0; emulated < 2; emulated++) {
		uint64_t hits = controls->idle_hits[emulated] - probes->idle_hits_charged[emulated];

		probes->idle_hits_charged[emulated] += hits;
		if (hits)
			cost_warning_add(session, controls->idle_function,
					 (double)hits * (double)calibration_hit_ns(
								&session->calibration, emulated));
	}
}

static int run_probes(struct session *session, int64_t now_ns, struct error *err)
{
	(void)now_ns;
	(void)err;
	branch_probes_note_losses(session);
	charge_idle_hits(session);
	note_pauses(session, INT64_MAX);
	return 0;
}

static void stop_probes(struct session *session)
{
	branch_probes_note_losses(session);
	note_pauses(session, session->finished_ns);
}

/* A snapshot has no `stop`. */
static int save_probes(struct session *session, struct error *err)
{
	(void)err;
	stop_probes(session);
	return 0;
}

/* Its own probes outlast a call that has a row, but it may run code that has another's. */
static bool met_pause(const struct session *session, size_t function, const struct row *row)
{
	const struct branch_probes *probes = session->branch_probes;

	if (!budget_has_paused(session) || !probes->functions.items[function].runs_others)
		return false;
	for (size_t i = 0; i < probes->functions.count; i++)
		if (i == MAX_FUNCTIONS_CHECKED ||
		    (i != function &&
		     budget_paused_between(session, i, row->start_ns, row->end_ns)))
			return true;
	return false;
}

static void take_row(struct session *session, size_t function, const struct row *row)
{
	const struct branch_probes *probes = session->branch_probes;
	size_t planned = function - session->span_count;
	uint32_t flags = probes->callee_has_unknown_site ? PATH_UNKNOWN_SITE : 0;

	if (planned < probes->functions.count) {
		flags |= probes->functions.items[planned].has_unknown_site ? PATH_UNKNOWN_SITE : 0;
		flags |= met_pause(session, planned, row) ? PATH_HAS_GAP : 0;
	}
	branch_probes_note_losses(session);
	edges_end_call(branches_edges(session), function, row, flags);
}

static void close_probes(struct session *session)
{
	auto_free struct branch_probes *probes = take_pointer(session->branch_probes);

	session->hooks.companions = NULL;
	session->hooks.take_branch = NULL;
	if (!probes)
		return;
	branch_plan_free(&probes->plan);
	vec_free(&probes->branches);
	vec_free(&probes->functions);
	vec_free(&probes->hit_costs_ns);
	intmap_free(&probes->probes_at);
	intmap_free(&probes->finished_targets);
}

const struct branch_source probes_source = {
	.name = "probes",
	.hooks = { .open = open_probes,
		   .run = run_probes,
		   .stop = stop_probes,
		   .save = save_probes,
		   .close = close_probes },
	.take_row = take_row,
};
