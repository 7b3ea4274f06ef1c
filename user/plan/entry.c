// SPDX-License-Identifier: MIT
/* Slides the entry probe to an instruction that the kernel emulates. */
#include "plan/landings.h"
#include "plan/placer.h"

#define MAX_PASSED_INSTRUCTIONS 16
#define LARGEST_STACK_OFFSET 65536 /* the kernel side keeps it in a few bits, as words */

static bool writes_return_address(const struct body_instruction *at)
{
	const struct memory_operand *memory = &at->decoded.memory;

	if (!memory->written || memory->base != ARCH_STACK_POINTER)
		return false;
	return memory->index != BRANCH_NO_REGISTER ||
	       (memory->displacement < at->depth + ARCH_WORD_BYTES &&
		memory->displacement + memory->size > at->depth);
}

static bool writes_outside_frame(const struct body_instruction *at)
{
	const struct memory_operand *memory = &at->decoded.memory;

	return memory->written &&
	       (memory->base != ARCH_STACK_POINTER || memory->index != BRANCH_NO_REGISTER ||
		memory->displacement + memory->size > at->depth);
}

static bool may_fault(const struct instruction *instruction)
{
	return instruction->memory.size && instruction->memory.base != ARCH_STACK_POINTER &&
	       !instruction->memory.thread_local && !arch_data_address(instruction);
}

static bool reserves_small_frame(const struct body_instruction *at)
{
	int64_t size = -(int64_t)at->decoded.stack_change;

	return at->decoded.stack_effect == STACK_ADJUSTED && size > 0 &&
	       size % ARCH_WORD_BYTES == 0 && at->depth + size <= LARGEST_STACK_OFFSET;
}

/* Whether the call can be said to start after this instruction just as well as before it. */
static bool can_pass(const struct placer *placer, const struct body_instruction *at,
		     bool may_move_stack)
{
	const struct instruction *decoded = &at->decoded;
	bool on_goroutine = placer->placement->on_goroutine;
	register_set kept =
		on_goroutine ? REGISTER_BIT(ARCH_GOROUTINE_REGISTER) : ARCH_CALLEE_SAVED;

	if (decoded->flow != FLOW_NEXT || at->departure != DEPARTURE_NONE || at->depth < 0)
		return false;
	if (decoded->slow || (decoded->written & (kept | placer->options->preserved)))
		return false;
	/* A Go program may recover from a fault, and the call would go uncounted. */
	if (writes_return_address(at) || (on_goroutine && may_fault(decoded)))
		return false;
	if (placer->options->preserves_memory && writes_outside_frame(at))
		return false;
	return decoded->stack_effect == STACK_KEPT || (may_move_stack && reserves_small_frame(at));
}

/* A jump of unknown target may go to any label whose address is kept, if its frame fits. */
static int may_be_hidden_target(const struct placer *placer, const struct body_instruction *at)
{
	bool can_come = false;

	vec_for_each(other, &placer->body.instructions) {
		if (code_taken_address(placer->code, &other->decoded) == at->decoded.address)
			return 1;
		if (other->departure == DEPARTURE_UNKNOWN)
			can_come |= other->depth == at->depth ||
				    (other->depth == DEPTH_UNKNOWN && !other->has_live_frame);
	}
	return can_come ? landings_pointer_to(placer->code, at->decoded.address) : 0;
}

int placer_has_other_way_in(const struct placer *placer, const struct body_instruction *previous,
			    const struct body_instruction *at)
{
	uint64_t address = at->decoded.address;
	int status;

	if (at->is_target || symbols_at(placer->code->symbols, address, NULL))
		return 1;
	status = landings_any(placer->code, previous->decoded.address + 1, address + 1);
	return status ? status : may_be_hidden_target(placer, at);
}

/* Sets `*best` to the first emulated instruction in reach, else the first that takes a probe. */
static int slide(const struct placer *placer, bool may_move_stack,
		 const struct body_instruction **best)
{
	const struct body_instruction *at = body_at(&placer->body, placer->body.entry), *next;

	*best = NULL;
	for (int passed = 0;; passed++, at = next) {
		int status;

		if (placer_can_probe(placer, &at->decoded)) {
			if (!*best || at->decoded.probe == PROBE_EMULATED)
				*best = at;
			if (at->decoded.probe == PROBE_EMULATED)
				return 0;
		}
		if (*best && placer->options->times_accesses && may_fault(&at->decoded))
			return 0;
		next = body_at(&placer->body, instruction_end(&at->decoded));
		if (passed == MAX_PASSED_INSTRUCTIONS || !next || next->depth < 0 ||
		    !can_pass(placer, at, may_move_stack))
			return 0;
		status = placer_has_other_way_in(placer, at, next);
		if (status)
			return status < 0 ? status : 0;
	}
}

static bool follows_access(const struct body *body, const struct body_instruction *site)
{
	for (const struct body_instruction *at = body_at(body, body->entry); at < site; at++)
		if (may_fault(&at->decoded))
			return true;
	return false;
}

int place_entry(struct placer *placer, struct method_placement *method, bool may_move_stack)
{
	struct site site = { .role = SITE_ENTRY,
			     .condition = BRANCH_ALWAYS,
			     .body_address = placer->body.entry };
	const struct body_instruction *at = placer->stack_check;
	int status = 0;

	if (at)
		site.condition = arch_opposite_condition(at->decoded.condition);
	else
		status = slide(placer, may_move_stack, &at);
	if (status)
		return status;
	if (!at || !placer_can_probe(placer, &at->decoded)) {
		method->unavailable =
			"it starts with instructions that the kernel cannot probe safely (such as VEX or lock), and the probe cannot move past them";
		return 0;
	}
	site.stack_offset = at->depth;
	site.follows_access = !placer->stack_check && follows_access(&placer->body, at);
	return placer_add_site(placer, method, &at->decoded, site);
}
