// SPDX-License-Identifier: MIT
/* From the records of probes on branches to edges. */
#include <string.h>

#include "kernel/branch_tables.h"
#include "record/branches/branch_probes.h"
#include "record/budget/cost_warning.h"

static void lose_branch(struct session *session, const struct record_head *head)
{
	edges_note_loss(branches_edges(session), 1, (int64_t)head->end_ns);
}

void branch_probes_note_losses(struct session *session)
{
	volatile struct branch_controls *controls = branch_tables_controls(session->tracer);
	struct branch_probes *probes = session->branch_probes;
	uint64_t lost = controls->lost;

	if (lost != probes->losses_noted)
		edges_note_loss(branches_edges(session), lost - probes->losses_noted,
				(int64_t)controls->lost_ns);
	probes->losses_noted = lost;
}

static void take_direct(struct session *session, const struct record_head *head, uint32_t number)
{
	struct watched_branch *watched = &session->branch_probes->branches.items[number];
	struct edges *edges = branches_edges(session);
	bool taken = head->flags & HIT_TAKEN;

	edges_count_site(edges, watched->site, taken, !taken);
	if (!taken)
		return;
	if (watched->edge == EDGE_NOT_ASKED) {
		const struct branch *branch = &session->branch_probes->plan.branches.items[number];
		const struct code_point to = { branch->target, watched->at.file };

		watched->edge =
			edges_id(edges, watched->at, to, watched->kind, (int64_t)head->end_ns);
	}
	edges_take(edges, (pid_t)head->tid, watched->edge, (int64_t)head->end_ns);
}

/* `target` is a run-time address. */
static void take_computed(struct session *session, const struct record_head *head, uint32_t number,
			  uint64_t target)
{
	const struct watched_branch *watched = &session->branch_probes->branches.items[number];
	struct edges *edges = branches_edges(session);
	int64_t time_ns = (int64_t)head->end_ns;
	struct code_point to;

	edges_count_site(edges, watched->site, 1, 0);
	if (branches_locate(session, (pid_t)head->pid, target, time_ns, &to))
		edges_take(edges, (pid_t)head->tid,
			   edges_id(edges, watched->at, to, watched->kind, time_ns), time_ns);
}

/* Memory that is not paged in is mostly a switch table at its first use, which the file has. */
static bool finish_steps(const struct session *session, const struct branch_probe *probe,
			 const struct branch_record *record, uint64_t *target)
{
	__u64 registers[STEP_REGISTERS];

	memcpy(registers, record->registers, sizeof(registers));
	for (size_t i = record->next_step; i < probe->steps.count; i++) {
		const struct register_step *step = &probe->steps.items[i];
		uint64_t value = step_sum(step, registers);

		if (step->load &&
		    !branch_plan_read_constant(session->plan, probe->file,
					       value - registers[STEP_BIAS], step->bytes, &value))
			return false;
		step_store(step, registers, value);
	}
	*target = registers[STEP_TARGET];
	return true;
}

static void take_hit(struct session *session, const struct branch_record *record)
{
	struct branch_probes *probes = session->branch_probes;
	const struct record_head *head = &record->head;
	const struct branch_probe *probe = &probes->plan.probes.items[head->function];
	uint64_t target, bias;

	cost_warning_add(session, probe->function, probes->hit_costs_ns.items[head->function]);
	if (probe->direct != NO_BRANCH)
		take_direct(session, head, probe->direct);
	if (!(head->flags & HIT_COMPUTED))
		return;
	target = record->target;
	if (head->flags & HIT_UNREAD) {
		bool is_finished = finish_steps(session, probe, record, &target);

		bias = record->registers[STEP_BIAS];
		intmap_put(&probes->finished_targets, head->tid, is_finished ? target - bias : 0);
		if (!is_finished) {
			edges_count_site(branches_edges(session),
					 probes->branches.items[probe->computed].site, 1, 0);
			lose_branch(session, head);
			return;
		}
	}
	take_computed(session, head, probe->computed, target);
}

/* Where the call went on after the last of its probes, or 0 if that is not known. */
static uint64_t address_reached(const struct session *session, const struct return_record *record)
{
	const struct branch_probes *probes = session->branch_probes;
	struct call_position position = record->position;
	const struct branch_probe *probe;
	const struct branch *branch;
	uint64_t address = 0;

	if (position.flags & HIT_UNSURE)
		return 0;
	if (position.flags & HIT_NONE_YET)
		return plan_function(session->plan, record->head.function)->address;
	probe = &probes->plan.probes.items[position.probe];
	if (!(position.flags & HIT_COMPUTED) || probe->computed_if_taken) {
		branch = &probes->plan.branches.items[probe->direct];
		return branch->flow == FLOW_JUMP && (position.flags & HIT_TAKEN) ? branch->target
										 : branch->next;
	}
	branch = &probes->plan.branches.items[probe->computed];
	if (branch->flow == FLOW_CALL || branch->flow == FLOW_INDIRECT_CALL)
		return branch->next;
	if (!(position.flags & HIT_UNREAD))
		return probe->address + position.target_distance;
	intmap_get(&probes->finished_targets, record->head.tid, &address);
	return address;
}

static void take_return(struct session *session, const struct return_record *record)
{
	const struct branch_probes *probes = session->branch_probes;
	size_t function = record->head.function;
	uint64_t address;
	uint32_t last;

	if (function >= probes->functions.count || !probes->functions.items[function].infers_return)
		return;
	address = address_reached(session, record);
	last = branch_plan_next(&probes->plan, function, address);
	/* It left by a tail jump, so the return is another function's. */
	if (address && last == NO_BRANCH)
		return;
	if (address && probes->plan.branches.items[last].flow == FLOW_RETURN)
		take_computed(session, &record->head, last, record->target);
	else
		lose_branch(session, &record->head);
}

void branch_probes_take(struct session *session, const struct record_head *head)
{
	if (head->kind == RECORD_BRANCH)
		take_hit(session, (const struct branch_record *)head);
	else
		take_return(session, (const struct return_record *)head);
}
