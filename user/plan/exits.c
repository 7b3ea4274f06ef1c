// SPDX-License-Identifier: MIT
/* Puts a site on each way out of a function, and on each way back to its entry. */
#include "plan/placer.h"

static int unavailable(struct placer *placer, const char *reason)
{
	placer->placement->by_sites.unavailable = reason;
	return 0;
}

static int add_site(struct placer *placer, const struct body_instruction *at, struct site site)
{
	if (!placer_can_probe(placer, &at->decoded) || site.condition == ARCH_CONDITION_UNKNOWN)
		return unavailable(
			placer,
			"one of its exits is an instruction that the kernel cannot probe safely (such as a notrack jump)");
	return placer_add_site(placer, &placer->placement->by_sites, &at->decoded, site);
}

/* An exit closes the call whose entry had the same stack pointer, so any other closes nothing. */
static int add_exit(struct placer *placer, const struct body_instruction *at, struct site site)
{
	if (at->depth == DEPTH_SWITCHED)
		placer->placement->sites_warning =
			"it loads the stack pointer, as code that switches stacks does: a call that it never returns from with its own is shown as raised or open";
	else if (depth_is_known(at->depth) && at->depth)
		return unavailable(
			placer,
			"it leaves with a stack pointer other than the one it was called with");
	return add_site(placer, at, site);
}

static int add_tail_jump(struct placer *placer, const struct body_instruction *at,
			 uint8_t condition, struct destination destination)
{
	return add_exit(placer, at,
			(struct site){ SITE_TAIL_JUMP, .condition = condition,
				       .destination = destination });
}

static struct address_range cold_range(const struct body *body, uint64_t jump)
{
	for (size_t i = 1; i < body->parts.count; i++)
		if (jump >= body->parts.items[i].start && jump < body->parts.items[i].end)
			return body->parts.items[i];
	return body->parts.count > 1 ? body->parts.items[1] : (struct address_range){ 0 };
}

static int add_indirect_jump(struct placer *placer, const struct body_instruction *at)
{
	const struct body *body = &placer->body;
	struct site site = {
		.role = SITE_INDIRECT_JUMP,
		.condition = at->decoded.condition,
		.target = at->decoded.indirect,
		.may_loop = at->loops_to_entry,
		.body = { body->parts.items[0], cold_range(body, at->decoded.address) },
	};

	/* vfork's child, and others that have popped their return address. */
	if (depth_is_known(at->depth) && at->depth < 0) {
		placer->placement->sites_warning =
			"it can return by a jump, with its return address popped: such a call is shown as raised or open";
		return 0;
	}
	/* The target is read through fs or gs, which a site cannot express; it is no label. */
	if (at->decoded.memory.thread_local)
		return add_tail_jump(placer, at, site.condition, (struct destination){ 0 });
	return add_exit(placer, at, site);
}

/*
 * Running on into other code takes no branch, so the site goes on the instruction before, or on the
 * one before the padding. `*condition` is when that one runs on.
 */
static const struct body_instruction *last_before_falling(const struct placer *placer,
							  const struct body_instruction *at,
							  uint8_t *condition)
{
	while (at->decoded.operation == OPERATION_NOP && !at->is_target &&
	       at > placer->body.instructions.items &&
	       instruction_end(&at[-1].decoded) == at->decoded.address &&
	       !at[-1].decoded.pushes_return && at[-1].decoded.stack_effect == STACK_KEPT)
		at--;
	*condition = at->decoded.condition;
	if (*condition < BRANCH_ALWAYS)
		*condition = arch_opposite_condition(*condition);
	return at;
}

static int add_fall(struct placer *placer, const struct body_instruction *at)
{
	uint8_t condition;
	const struct body_instruction *last = last_before_falling(placer, at, &condition);

	if (last->decoded.address < placer->placement->by_sites.sites.items[0].address &&
	    last->decoded.address >= placer->body.entry)
		last = at;
	if (at->falls_to_entry)
		return add_exit(placer, last,
				(struct site){ SITE_LOOP_BACK, .condition = condition });
	return add_tail_jump(placer, last, condition, at->destination);
}

static int add_branch(struct placer *placer, const struct body_instruction *at)
{
	const struct instruction *decoded = &at->decoded;
	struct site site = { .condition = decoded->condition };

	if (decoded->flow == FLOW_RETURN) {
		site.role = SITE_RETURN;
		return add_exit(placer, at, site);
	}
	if (at->departure == DEPARTURE_TAIL)
		return add_tail_jump(placer, at, decoded->condition, at->destination);
	if (decoded->flow == FLOW_INDIRECT_JUMP) {
		if (at->loops_to_entry ||
		    (at->departure == DEPARTURE_UNKNOWN && !at->has_live_frame))
			return add_indirect_jump(placer, at);
		return 0;
	}
	if (!at->loops_to_entry || at == placer->stack_check_rerun)
		return 0;
	site.role = SITE_LOOP_BACK;
	return add_exit(placer, at, site);
}

int place_exits(struct placer *placer)
{
	vec_for_each(at, &placer->body.instructions) {
		int status = add_branch(placer, at);

		if (!status && (at->departure == DEPARTURE_FALL || at->falls_to_entry))
			status = add_fall(placer, at);
		if (status || placer->placement->by_sites.unavailable)
			return status;
	}
	return 0;
}
