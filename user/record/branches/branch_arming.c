// SPDX-License-Identifier: MIT
/* Turns the branch plan into probes, which come and go with those of their functions. */
#include <inttypes.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "base/text.h"
#include "kernel/branch_tables.h"
#include "record/branches/branch_probes.h"

static union branch_cookie cookie_of(const struct session *session, uint32_t number)
{
	const struct branch_plan *plan = &session->branch_probes->plan;
	const struct branch_probe *probe = &plan->probes.items[number];
	const struct traced_function *function = &session->functions.items[probe->function];
	union branch_cookie cookie = {
		.probe = number,
		.function = probe->function,
		.evidence_round = function->evidence_round,
		.condition = CONDITION_NEVER,
		.in_callee = probe->in_callee,
		.on_goroutine = plan_function(session->plan, probe->function)->on_goroutine,
		.tracks_position = !probe->in_callee && function->method == METHOD_URETPROBE,
		.emulated = probe->emulated,
	};

	if (probe->direct != NO_BRANCH) {
		cookie.condition = plan->branches.items[probe->direct].condition;
		cookie.effect = plan->branches.items[probe->direct].effect;
	}
	if (probe->computed != NO_BRANCH)
		cookie.computing =
			probe->computed_if_taken ? COMPUTE_IF_TAKEN : COMPUTE_IF_NOT_TAKEN;
	return cookie;
}

static bool is_own_return(const struct branch_plan *plan, const struct branch_probe *probe)
{
	return !probe->in_callee && probe->computed != NO_BRANCH &&
	       plan->branches.items[probe->computed].flow == FLOW_RETURN;
}

static bool infers_return(const struct session *session, size_t function)
{
	return session->functions.items[function].method == METHOD_URETPROBE &&
	       session->branch_probes->functions.items[function].infers_return;
}

/* The implementations of an IFUNC have one cookie, so their entries cannot be told apart. */
static bool can_share(const struct planned_function *function)
{
	return function->sites.count < (function->method == METHOD_SITES ? SITE_FIELD_LIMIT : 2);
}

/* Hands the probes of the `batch` that lie on this function's sites to those sites' programs. */
static int share_sites(struct session *session, size_t function, const struct intmap *batch,
		       struct intmap *shared)
{
	const struct planned_function *planned = plan_function(session->plan, function);
	const struct branch_probes *probes = session->branch_probes;

	for (size_t i = 0; i < planned->sites.count && can_share(planned); i++) {
		uint64_t key = branch_key(planned->file, planned->sites.items[i].address), number;
		const struct shared_site site = { function, planned->method == METHOD_SITES
								    ? i
								    : ORDINAL_OF_URETPROBE };
		const struct branch_probe *probe;

		if (!intmap_get(&probes->probes_at, key, &number))
			continue;
		probe = &probes->plan.probes.items[number];
		if (!intmap_get(batch, probe->function, NULL) ||
		    (is_own_return(&probes->plan, probe) &&
		     infers_return(session, probe->function)))
			continue;
		if (branch_tables_share_site(session->tracer, site, cookie_of(session, number)) ||
		    intmap_put(shared, number, true))
			return -ENOMEM;
	}
	return 0;
}

static int add_probe(struct session *session, uint32_t number, companion_list *companions)
{
	const struct branch_probe *probe = &session->branch_probes->plan.probes.items[number];
	struct companion *found = NULL;

	vec_for_each(companion, companions)
		if (companion->file == probe->file)
			found = companion;
	if (!found) {
		const struct companion fresh = {
			probe->file,
			{ .job = JOB_BRANCH, .file = plan_file(session->plan, probe->file)->fd },
		};

		if (vec_push(companions, fresh))
			return -ENOMEM;
		found = &companions->items[companions->count - 1];
	}
	session->branch_probes->hit_costs_ns.items[number] =
		calibration_hit_ns(&session->calibration, probe->emulated);
	return probe_set_add(&found->set, probe->file_offset, cookie_of(session, number).bits);
}

static int add_probes(struct session *session, size_t function, const struct intmap *shared,
		      companion_list *companions)
{
	const struct branch_plan *plan = &session->branch_probes->plan;

	if (!plan_function(session->plan, function)->sites.count)
		return 0;
	vec_for_each(number, &plan->functions.items[function].probes) {
		if (intmap_get(shared, *number, NULL) ||
		    (is_own_return(plan, &plan->probes.items[*number]) &&
		     infers_return(session, function)))
			continue;
		if (add_probe(session, *number, companions))
			return -ENOMEM;
	}
	return 0;
}

static int build(struct session *session, pid_t pid, const size_t *functions, size_t count,
		 companion_list *companions, struct error *err)
{
	auto_cleanup(intmap_free) struct intmap batch = { 0 };
	auto_cleanup(intmap_free) struct intmap shared = { 0 };
	int status = branch_probes_catch_up(session, pid, err);

	if (status)
		return status;
	for (size_t i = 0; i < count && !status; i++)
		status = intmap_put(&batch, functions[i], true);
	for (size_t i = 0; i < count && !status; i++)
		status = share_sites(session, functions[i], &batch, &shared);
	for (size_t i = 0; i < count && !status; i++)
		status = add_probes(session, functions[i], &shared, companions);
	return status ? fail_no_memory(err) : 0;
}

static void note_refusal(struct session *session, uint64_t bits)
{
	const union branch_cookie cookie = { .bits = bits };
	const struct branch_probe *probe = &session->branch_probes->plan.probes.items[cookie.probe];
	const uint32_t watched[] = { probe->direct, probe->computed };

	for (size_t i = 0; i < ARRAY_SIZE(watched); i++)
		if (watched[i] != NO_BRANCH)
			branch_probes_mark_unknown(session, watched[i],
						   "the kernel will not probe it");
	if (!session->branch_probes->was_refused)
		log_warning("the kernel will not probe some branches, such as that at %#" PRIx64
			    " in %s; 'uprof report --edges' lists them",
			    probe->address,
			    text_base_name(plan_file(session->plan, probe->file)->path));
	session->branch_probes->was_refused = true;
}

const struct companion_hooks branch_companions = { build, note_refusal };
