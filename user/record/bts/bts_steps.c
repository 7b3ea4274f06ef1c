// SPDX-License-Identifier: MIT
#include "record/bts/bts_steps.h"

#include <string.h>

#define FIRST_STEP_SLOTS (1U << 10)
#define MAX_STEP_SLOTS (1U << 18)
#define LONGEST_RUN 16384
#define SIGNAL_RETURN_BYTES 16

/* What lies on the way from a run's start. */
struct run {
	const struct code *code;
	struct code_point start;
	bool reaches_goal;
	bool loads_stack;
	/* The first branch that has no record of its own: it is probed, or it ends the run. */
	struct instruction hidden;
};

static const struct code *code_of(const struct bts_steps *steps, struct code_point point)
{
	return edge_file_code(steps->edges->files.all.items[point.file]);
}

static bool falls_through(const struct instruction *instruction)
{
	return instruction->flow == FLOW_NEXT || branch_kind_of(instruction) == BRANCH_CONDITIONAL;
}

static bool loads_stack(const struct instruction *instruction)
{
	return instruction->stack_effect == STACK_LOADED ||
	       instruction->stack_effect == STACK_RAISED ||
	       (instruction->stack_effect == STACK_FROM_REGISTER &&
		instruction->source != ARCH_FRAME_POINTER);
}

static bool is_probed(const struct bts_steps *steps, uint32_t file, uint64_t address)
{
	return intmap_get(&steps->probes->sites,
			  code_point_key((struct code_point){ address, file }), NULL);
}

/* `code` is NULL in the result if the run cannot be decoded. */
static struct run follow_run(const struct bts_steps *steps, uint64_t start, struct code_point goal)
{
	struct run run = { 0 };
	bool has_met_probe = false;
	struct instruction next;

	if (start == OUTSIDE_CALLS || !steps->locate(steps->context, start, &run.start))
		return run;
	run.code = code_of(steps, run.start);
	for (uint64_t at = run.start.address; run.code && at - run.start.address < LONGEST_RUN;
	     at += next.length) {
		run.reaches_goal |= goal.file == run.start.file && at == goal.address;
		if (!code_decode(run.code, at, &next))
			break;
		if (!has_met_probe) {
			has_met_probe = is_probed(steps, run.start.file, at);
			if (has_met_probe || !falls_through(&next))
				run.hidden = next;
		}
		if (!run.reaches_goal)
			run.loads_stack |= loads_stack(&next);
		if (!falls_through(&next) || (run.reaches_goal && has_met_probe))
			return run;
	}
	if (!run.reaches_goal)
		run.code = NULL;
	return run;
}

/* The start of the function around a point, or 0. */
static uint64_t function_of(const struct bts_steps *steps, struct code_point point)
{
	const struct code *code = code_of(steps, point);
	const struct symbol *symbol =
		code ? symbols_containing(code->symbols, point.address) : NULL;
	struct address_range extent;

	if (symbol)
		return symbol->parent ? symbol->parent->address : symbol->address;
	return code && code_extent(code, point.address, &extent) ? extent.start : 0;
}

static bool in_one_function(const struct bts_steps *steps, struct code_point a, struct code_point b)
{
	uint64_t function = a.file == b.file ? function_of(steps, a) : 0;

	return function && function == function_of(steps, b);
}

bool bts_steps_in_one_function(const struct bts_steps *steps, uint64_t first, uint64_t second)
{
	struct code_point a, b;

	return steps->locate(steps->context, first, &a) &&
	       steps->locate(steps->context, second, &b) && in_one_function(steps, a, b);
}

static bool loops_to_entry(const struct bts_steps *steps, enum branch_kind kind,
			   struct code_point from, struct code_point to)
{
	uint64_t loops = kind == BRANCH_JUMP || kind == BRANCH_CONDITIONAL;

	if (!loops)
		intmap_get(&steps->probes->sites, code_point_key(from), &loops);
	return loops && in_one_function(steps, from, to);
}

/* `branch` is at `from`, which is `source` at run time. Its length is 0 if it is unread. */
static void describe_edge(const struct bts_steps *steps, struct bts_step *step,
			  const struct instruction *branch, uint64_t source, struct code_point from,
			  struct code_point to)
{
	enum branch_kind kind = branch->length ? branch_kind_of(branch) : BRANCH_OTHER;

	if (kind == BRANCH_CALL || kind == BRANCH_INDIRECT_CALL)
		step->action = STEP_CALL;
	else if (kind == BRANCH_RETURN)
		step->action = STEP_RETURN;
	else if (kind == BRANCH_OTHER)
		step->action = STEP_UNREAD;
	else if (kind == BRANCH_INDIRECT_JUMP && !step->lands_on_start)
		step->action = STEP_LEAP;
	else
		step->action = STEP_JUMP;
	step->return_address = step->action == STEP_CALL ? source + branch->length : 0;
	if (step->function != NO_FUNCTION && loops_to_entry(steps, kind, from, to))
		step->function = NO_FUNCTION;
	if (step->start == OUTSIDE_CALLS)
		return;
	step->id = edges_id(steps->edges, from, to, kind, steps->time_ns);
	if (kind != BRANCH_OTHER)
		step->site = edges_site(steps->edges, from, kind, branch->target);
}

static void describe_recorded(const struct bts_steps *steps, struct bts_step *step,
			      struct code_point from, struct code_point to)
{
	const struct code *code = code_of(steps, from);
	struct run run = follow_run(steps, step->start, from);
	struct instruction branch;

	if (!code || !code_decode(code, from.address, &branch))
		branch = (struct instruction){ 0 };
	step->is_broken = run.code && !run.reaches_goal;
	step->loads_stack = run.loads_stack;
	step->run = run.start;
	step->run_end = run.reaches_goal ? from.address : 0;
	describe_edge(steps, step, &branch, step->from, from, to);
}

static uint64_t source_of(const struct bts_step *step, const struct run *run)
{
	return step->start + run->hidden.address - run->start.address;
}

/* Whether the kernel's return to `to` is the outcome of the run's hidden branch. */
static bool ends_in_hidden_branch(const struct bts_steps *steps, const struct bts_step *step,
				  const struct run *run, struct code_point to)
{
	const struct instruction *branch = &run->hidden;
	enum branch_kind kind = branch->length ? branch_kind_of(branch) : BRANCH_OTHER;
	bool was_probed = is_probed(steps, run->start.file, branch->address) ||
			  step->from == (source_of(step, run) | VIA_DETOUR);

	if (kind == BRANCH_OTHER || (run->reaches_goal && !was_probed))
		return false;
	if (branch->flow == FLOW_JUMP || branch->flow == FLOW_CALL)
		return to.file == run->start.file && to.address == branch->target;
	/* A return does not go to a function's start: a signal came as the probe ended. */
	return step->from & VIA_DETOUR && !(kind == BRANCH_RETURN && step->lands_on_start);
}

static bool returns_from_signal(const struct bts_steps *steps, const struct run *run)
{
	const struct code *code = code_of(steps, run->start);

	return code && !run->reaches_goal &&
	       arch_is_signal_return(code_bytes(code, run->start.address, SIGNAL_RETURN_BYTES));
}

static void describe_reentry(const struct bts_steps *steps, struct bts_step *step,
			     struct code_point to)
{
	struct run run = follow_run(steps, step->start, to);

	step->run = run.start;
	step->loads_stack = run.loads_stack;
	if (returns_from_signal(steps, &run)) {
		step->action = STEP_SIGNAL_RETURN;
	} else if (!run.code) {
		step->action = STEP_RESUME;
	} else if (ends_in_hidden_branch(steps, step, &run, to)) {
		struct code_point from = { run.hidden.address, run.start.file };

		step->run_end = from.address;
		describe_edge(steps, step, &run.hidden, source_of(step, &run), from, to);
	} else {
		step->action = run.reaches_goal ? STEP_RESUME : STEP_SIGNAL;
		step->run_end = run.reaches_goal ? to.address : 0;
	}
}

static void describe(const struct bts_steps *steps, struct bts_step *step)
{
	uint64_t function = NO_FUNCTION;
	struct code_point from, to;

	if (!steps->locate(steps->context, step->to, &to)) {
		step->action = STEP_DETOUR;
		return;
	}
	intmap_get(&steps->probes->entries, code_point_key(to), &function);
	step->function = function;
	if (step->start == OUTSIDE_CALLS && function == NO_FUNCTION)
		return;
	step->lands_on_start = function != NO_FUNCTION || function_of(steps, to) == to.address;
	if (step->from < VIA_DETOUR && steps->locate(steps->context, step->from, &from))
		describe_recorded(steps, step, from, to);
	else
		describe_reentry(steps, step, to);
}

int bts_steps_init(struct bts_steps *steps)
{
	steps->slots = calloc(FIRST_STEP_SLOTS, sizeof(*steps->slots));
	steps->capacity = steps->slots ? FIRST_STEP_SLOTS : 0;
	return steps->slots ? 0 : -ENOMEM;
}

static bool grow(struct bts_steps *steps)
{
	struct bts_steps grown = *steps;

	grown.capacity *= 2;
	grown.slots = grown.capacity <= MAX_STEP_SLOTS
			      ? calloc(grown.capacity, sizeof(*grown.slots))
			      : NULL;
	if (!grown.slots)
		return false;
	for (struct bts_step *step = steps->slots; step < steps->slots + steps->capacity; step++)
		if (step->to)
			*bts_steps_slot(&grown, step->start, step->from, step->to) = *step;
	free(steps->slots);
	*steps = grown;
	return true;
}

struct bts_step *bts_steps_add(struct bts_steps *steps, uint64_t start, uint64_t from, uint64_t to)
{
	if (steps->count >= steps->capacity / 3 && !grow(steps))
		bts_steps_flush(steps);

	struct bts_step *step = bts_steps_slot(steps, start, from, to);

	*step = (struct bts_step){ start, from, to, .function = NO_FUNCTION, .site = NO_SITE };
	steps->count++;
	describe(steps, step);
	return step;
}

static void count_sites(const struct bts_steps *steps, const struct bts_step *step)
{
	struct code_point at = step->run;
	struct instruction passed;

	edges_count_site(steps->edges, step->site, step->count, 0);
	for (; at.address < step->run_end && code_decode(code_of(steps, at), at.address, &passed);
	     at.address += passed.length)
		if (passed.flow == FLOW_JUMP)
			edges_count_site(
				steps->edges,
				edges_site(steps->edges, at, BRANCH_CONDITIONAL, passed.target), 0,
				step->count);
}

void bts_steps_flush(struct bts_steps *steps)
{
	if (!steps->count)
		return;
	for (struct bts_step *step = steps->slots; step < steps->slots + steps->capacity; step++)
		if (step->count)
			count_sites(steps, step);
	memset(steps->slots, 0, steps->capacity * sizeof(*steps->slots));
	steps->count = 0;
}

void bts_steps_free(struct bts_steps *steps)
{
	free(steps->slots);
	steps->slots = NULL;
}
