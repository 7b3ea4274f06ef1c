// SPDX-License-Identifier: MIT
/* Puts a probe on each branch of one body, or says why it has none. */
#include "plan/branch_placer.h"

#define LONGEST_STUB_INSTRUCTIONS 3
#define LONGEST_SKIP_INSTRUCTIONS 8

static const char through_thunk[] =
	"it goes through a retpoline or return thunk, which hides the real target";

static bool is_direct(enum flow flow)
{
	return flow == FLOW_JUMP || flow == FLOW_CALL;
}

/* Hand-written code may keep data after a call, for a callee that takes or moves its address. */
static bool may_precede_data(const struct code *code, const struct instruction *call)
{
	uint64_t address = call->target;
	struct instruction next;

	if (call->flow != FLOW_CALL || address == instruction_end(call))
		return false;
	for (int i = 0; i < LONGEST_SKIP_INSTRUCTIONS && code_decode(code, address, &next); i++) {
		if (next.operation == OPERATION_POP ||
		    (next.memory.written && next.memory.base == ARCH_STACK_POINTER &&
		     next.memory.index == BRANCH_NO_REGISTER && !next.memory.displacement))
			return true;
		if (next.flow != FLOW_NEXT || next.stack_effect != STACK_KEPT)
			break;
		address += next.length;
	}
	return false;
}

/* A breakpoint in data would change it, and many letters read as conditional jumps. */
static const char *why_not_proven(const struct placer *placer)
{
	if (placer->body.incomplete)
		return "its function cannot be decoded with certainty";
	vec_for_each(at, &placer->body.instructions)
		if (at->decoded.implausible || may_precede_data(placer->code, &at->decoded))
			return "its function may hold data among its code";
	return NULL;
}

static enum branch_effect effect_of(const struct body_instruction *at, enum flow flow)
{
	if (flow == FLOW_RETURN)
		return EFFECT_RETURNS;
	if (at->departure == DEPARTURE_TAIL || at->decoded.flow == FLOW_RETURN)
		return EFFECT_LEAVES;
	if (at->departure == DEPARTURE_UNKNOWN && !at->has_live_frame && flow == at->decoded.flow)
		return EFFECT_MAY_LEAVE;
	return EFFECT_STAYS;
}

static uint64_t run_start(const struct body *body, const struct body_instruction *at)
{
	while (at > body->instructions.items && at[-1].decoded.flow == FLOW_NEXT &&
	       instruction_end(&at[-1].decoded) == at->decoded.address)
		at--;
	return at->decoded.address;
}

/* Returns 1 if it is new. */
static int add_branch(struct branch_placer *placer, const struct instruction *instruction,
		      enum branch_effect effect, uint32_t *number)
{
	struct branch_plan *plan = placer->plan;
	uint64_t key = branch_key(placer->file, instruction->address), known;
	struct branch branch = {
		.file = placer->file,
		.function = placer->function,
		.address = instruction->address,
		.next = instruction_end(instruction),
		.target = is_direct(instruction->flow) ? instruction->target : 0,
		.flow = instruction->flow,
		.condition = instruction->condition,
		.effect = effect,
		.in_callee = placer->is_callee,
	};

	if (intmap_get(&plan->branch_numbers, key, &known)) {
		*number = known;
		return 0;
	}
	if (branch.condition == ARCH_CONDITION_UNKNOWN)
		branch.condition = arch_counter_condition(
			code_bytes(placer->placer.code, branch.address, instruction->length));
	*number = plan->branches.count;
	if (vec_push(&plan->branches, branch) || intmap_put(&plan->branch_numbers, key, *number))
		return -ENOMEM;
	return 1;
}

static bool is_shared_code(const struct branch_placer *placer, uint64_t address)
{
	const struct symbol *symbol = symbols_containing(placer->placer.code->symbols, address);

	return symbol && !symbol->cold && symbol->address != placer->placer.body.entry;
}

/* Gives `*probe` a new one, or NULL and the branch a reason. */
static int add_probe(struct branch_placer *placer, const struct instruction *at, uint32_t branch,
		     struct branch_probe **probe)
{
	struct branch_plan *plan = placer->plan;
	const char **unknown = &plan->branches.items[branch].unknown;
	struct branch_probe fresh = {
		.file = placer->file,
		.function = placer->function,
		.address = at->address,
		.emulated = at->probe == PROBE_EMULATED,
		.in_callee = placer->is_callee || is_shared_code(placer, at->address),
		.direct = NO_BRANCH,
		.computed = NO_BRANCH,
	};

	*probe = NULL;
	if (plan->probes.count >= plan->options.most_probes) {
		*unknown = plan->options.no_room;
		return 0;
	}
	if (!object_address_to_offset(placer->placer.code->object, at->address,
				      &fresh.file_offset)) {
		*unknown = "its code is not in the file";
		return 0;
	}
	code_extent(placer->placer.code, at->address, &fresh.part);
	if (vec_push(&plan->functions.items[placer->function].probes, plan->probes.count) ||
	    vec_push(&plan->probes, fresh))
		return -ENOMEM;
	*probe = &plan->probes.items[plan->probes.count - 1];
	return 0;
}

/* Probes are made in order of address, so that of the jump before a branch is the latest. */
static struct branch_probe *probe_of_jump(const struct branch_placer *placer, uint64_t address)
{
	const struct branch_plan *plan = placer->plan;
	struct branch_probe *last =
		plan->probes.count ? &plan->probes.items[plan->probes.count - 1] : NULL;

	return last && last->file == placer->file && last->address == address &&
			       last->computed == NO_BRANCH
		       ? last
		       : NULL;
}

/* Returns 1 if the branch is now watched from an earlier instruction. */
static int watch_from_before(struct branch_placer *placer, const struct body_instruction *at,
			     uint32_t number, bool may_step)
{
	const struct body_instruction *before;
	struct branch_probe *probe = NULL;
	struct register_steps steps;
	int found = foresee_branch(placer, at, may_step, &before, &steps);

	if (found <= 0)
		return found;
	if (before->decoded.flow == FLOW_JUMP)
		probe = probe_of_jump(placer, before->decoded.address);
	else if (add_probe(placer, &before->decoded, number, &probe))
		return -ENOMEM;
	if (!probe)
		return 0;
	probe->computed = number;
	probe->steps = steps;
	return 1;
}

static const char *why_not_probed(const struct branch_placer *placer,
				  const struct body_instruction *at, const struct branch *branch,
				  struct register_step *step)
{
	if (at->decoded.probe == PROBE_FORBIDDEN)
		return at->decoded.forbidden;
	if (!placer_can_probe(&placer->placer, &at->decoded))
		return "a call, which the kernel would leave off a shadow stack";
	if (branch->condition == ARCH_CONDITION_UNKNOWN)
		return "a jump whose condition cannot be worked out";
	if (!is_direct(branch->flow) &&
	    !arch_read_step(code_bytes(placer->placer.code, branch->address, at->decoded.length),
			    step))
		return "a branch through thread-local memory or a 32-bit address";
	return NULL;
}

static int watch(struct branch_placer *placer, const struct body_instruction *at, uint32_t number)
{
	struct branch *branch = &placer->plan->branches.items[number];
	struct register_step step = { 0 };
	const char *refusal = why_not_probed(placer, at, branch, &step);
	/* A planned function's own returns come free with either way of catching them. */
	bool is_dear =
		!is_direct(branch->flow) && (placer->is_callee || branch->flow != FLOW_RETURN);
	struct branch_probe *probe;
	int status = 0;

	if ((refusal || is_dear) && branch->condition == BRANCH_ALWAYS &&
	    branch->flow == at->decoded.flow)
		status = watch_from_before(placer, at, number, refusal);
	if (status)
		return status < 0 ? status : 0;
	branch->unknown = refusal;
	if (refusal)
		return 0;
	status = add_probe(placer, &at->decoded, number, &probe);
	if (!probe)
		return status;
	if (is_direct(branch->flow)) {
		probe->direct = number;
	} else {
		probe->computed = number;
		probe->steps = (struct register_steps){ 1, { step } };
	}
	if (branch->flow != at->decoded.flow)
		branch->unknown = through_thunk;
	return 0;
}

/* A `ret` with more on the stack is a jump, and one that takes no probe has an earlier one's. */
static bool is_odd_return(const struct body_instruction *at)
{
	return at->decoded.flow == FLOW_RETURN &&
	       (at->depth || at->decoded.probe == PROBE_FORBIDDEN);
}

/* Returns 1 if the branch leaves it possible to infer the function's returns. */
static int place_branch(struct branch_placer *placer, const struct body_instruction *at,
			const struct instruction *itself, const char *unproven, uint32_t *number)
{
	struct branch_plan *plan = placer->plan;
	int status = add_branch(placer, itself, effect_of(at, itself->flow), number);
	struct branch *branch;

	if (status < 0)
		return status;
	branch = &plan->branches.items[*number];
	if (!status) {
		/* Whoever else runs this code needs the probes on its returns. */
		if (!branch->in_callee)
			plan->functions.items[branch->function].implies_return = false;
		return 0;
	}
	branch->run_start = run_start(&placer->placer.body, at);
	branch->unknown = unproven;
	status = unproven ? 0 : watch(placer, at, *number);
	return status
		       ?: !branch->unknown && !is_odd_return(at) &&
				  !is_shared_code(placer, branch->address);
}

int place_branches(struct branch_placer *placer)
{
	struct branched_function *function = &placer->plan->functions.items[placer->function];
	const char *unproven = why_not_proven(&placer->placer);

	vec_for_each(at, &placer->placer.body.instructions) {
		struct instruction itself; /* `at` has what a thunk makes of it */
		uint32_t number;
		int status;

		if (at->decoded.flow == FLOW_NEXT || at->decoded.flow == FLOW_STOP ||
		    !code_decode(placer->placer.code, at->decoded.address, &itself))
			continue;
		status = place_branch(placer, at, &itself, unproven, &number);
		if (status < 0)
			return status;
		if (placer->is_callee)
			continue;
		function->implies_return &= status;
		if (vec_push(&function->branches, number))
			return -ENOMEM;
	}
	return 0;
}

static bool find_stub_jump(const struct code *code, uint64_t address, struct instruction *jump)
{
	for (int i = 0; i < LONGEST_STUB_INSTRUCTIONS && code_decode(code, address, jump); i++) {
		if (jump->flow != FLOW_NEXT)
			return jump->flow == FLOW_INDIRECT_JUMP && arch_data_address(jump);
		address += jump->length;
	}
	return false;
}

int place_stub_jump(struct branch_placer *placer, uint32_t branch)
{
	const struct code *code = placer->placer.code;
	struct branch_plan *plan = placer->plan;
	struct branch_probe *probe = NULL;
	struct register_step step;
	struct instruction jump;
	uint32_t number;

	if (!find_stub_jump(code, plan->branches.items[branch].target, &jump) ||
	    !arch_read_step(code_bytes(code, jump.address, jump.length), &step))
		return 0;
	for (size_t i = plan->probes.count; i-- && !probe;)
		if (plan->probes.items[i].direct == branch)
			probe = &plan->probes.items[i];
	if (add_branch(placer, &jump, EFFECT_STAYS, &number) < 0)
		return -ENOMEM;
	plan->branches.items[number].in_callee = true;
	if (probe && probe->computed == NO_BRANCH) {
		probe->computed = number;
		probe->computed_if_taken = true;
		probe->steps = (struct register_steps){ 1, { step } };
	} else if (!probe || probe->computed != number) {
		plan->branches.items[number].unknown =
			"not every way into this PLT stub is watched";
	}
	return 0;
}
