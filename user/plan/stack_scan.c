// SPDX-License-Identifier: MIT
#include "plan/stack_scan.h"

#include <inttypes.h>
#include <string.h>

#include "arch/idioms.h"
#include "base/log.h"

#define MAX_FRAME_SLOTS 64
/* How far from any known start of an instruction code without a size is still decoded. */
#define LOOSE_CODE_REACH 16384

/*
 * Compilers load the stack pointer too, for alloca and arrays of variable length, but only with
 * values that were taken from it. This follows such values through one function, in the order of
 * its addresses. Code after a jump may be entered from anywhere, so it starts from all that has
 * ever held one.
 */
struct own_values {
	register_set now;
	register_set ever;
	register_set pushed;
	int64_t slots[MAX_FRAME_SLOTS]; /* in the frame, by displacement */
	size_t slot_count;
	bool any_slot;
};

struct scan {
	const struct code *code;
	struct stack_findings *findings;
	uint64_t judged_until;
};

static bool is_own(const struct own_values *own, uint8_t number)
{
	return (own->now | REGISTER_BIT(ARCH_STACK_POINTER)) & REGISTER_BIT(number);
}

static bool has_slot(const struct own_values *own, int64_t displacement)
{
	for (size_t i = 0; i < own->slot_count; i++)
		if (own->slots[i] == displacement)
			return true;
	return own->any_slot;
}

static bool is_own_slot(const struct own_values *own, const struct memory_operand *memory)
{
	return memory->present && is_own(own, memory->base) && has_slot(own, memory->displacement);
}

static void note_store(struct own_values *own, const struct instruction *store)
{
	if (!is_own(own, store->source) || !is_own(own, store->memory.base) ||
	    is_own_slot(own, &store->memory))
		return;
	if (own->slot_count < MAX_FRAME_SLOTS)
		own->slots[own->slot_count++] = store->memory.displacement;
	else
		own->any_slot = true;
}

static bool result_is_own(const struct own_values *own, const struct instruction *instruction)
{
	const struct memory_operand *memory = &instruction->memory;

	switch (instruction->operation) {
	case OPERATION_COPY:
		return is_own(own, instruction->source);
	case OPERATION_ADDRESS:
		return is_own(own, memory->base) || is_own(own, memory->index);
	case OPERATION_LOAD:
		return is_own_slot(own, memory);
	case OPERATION_ADD:
	case OPERATION_SELECT:
		return is_own(own, instruction->destination) || is_own(own, instruction->source);
	case OPERATION_POP:
		if (instruction->destination == ARCH_STACK_POINTER)
			return own->pushed || has_slot(own, 0);
		return own->pushed & REGISTER_BIT(instruction->destination);
	case OPERATION_CONSTANT:
	case OPERATION_LOAD_SIGNED:
		return false;
	default:
		return is_own(own, instruction->destination);
	}
}

static void follow(struct own_values *own, const struct instruction *instruction)
{
	register_set result = REGISTER_BIT(instruction->destination) & instruction->written;

	if (instruction->operation == OPERATION_STORE)
		note_store(own, instruction);
	if (instruction->operation == OPERATION_PUSH && is_own(own, instruction->source))
		own->pushed |=
			REGISTER_BIT(instruction->source) & ~REGISTER_BIT(ARCH_FRAME_POINTER);
	if (instruction->operation == OPERATION_OTHER &&
	    instruction->destination == BRANCH_NO_REGISTER)
		result = own->now & instruction->written;
	else if (!result_is_own(own, instruction))
		result = 0;
	own->now = (own->now & ~instruction->written) | result;
	own->ever |= own->now;
	if (instruction->flow == FLOW_CALL || instruction->flow == FLOW_INDIRECT_CALL)
		own->now = (own->now | (own->ever & ARCH_CALLEE_SAVED)) &
			   ~REGISTER_BIT(ARCH_RESULT_REGISTER);
	else if (instruction->flow != FLOW_NEXT && instruction->condition == BRANCH_ALWAYS)
		own->now = own->ever;
}

static bool loads_foreign_stack(const struct own_values *own, const struct instruction *instruction)
{
	if (instruction->stack_effect == STACK_FROM_REGISTER)
		return !is_own(own, instruction->source) &&
		       instruction->source != ARCH_FRAME_POINTER;
	if (instruction->stack_effect != STACK_LOADED)
		return false;
	if (instruction->operation == OPERATION_OTHER)
		return !is_own(own, instruction->source) ||
		       instruction->source == ARCH_STACK_POINTER;
	return !result_is_own(own, instruction);
}

/* Assembly may keep its frame in any register, and then says so in its unwind table. */
static bool returns_to_own_frame(const struct code *code, const struct own_values *own,
				 const struct instruction *instruction)
{
	struct cfa_rule rule;

	return instruction->stack_effect == STACK_FROM_REGISTER &&
	       own->ever & REGISTER_BIT(instruction->source) &&
	       eh_frame_cfa(code->frames, instruction->address, &rule) && !rule.is_expression &&
	       rule.base == arch_dwarf_number(instruction->source);
}

enum stack_change {
	CHANGE_NONE,
	CHANGE_SWITCH,
	CHANGE_LONG_JUMP,
};

/* Stops at the first bytes that are not code: assembly keeps its tables among its functions. */
static enum stack_change walk(const struct code *code, struct address_range range,
			      struct own_values *own)
{
	enum stack_change change = CHANGE_NONE;
	struct instruction instruction;
	bool guarded = false;

	for (uint64_t at = range.start; at < range.end; at += instruction.length) {
		if (!code_decode(code, at, &instruction) || instruction.implausible)
			break;
		guarded |= arch_reads_pointer_guard(&instruction);
		if (change != CHANGE_SWITCH && loads_foreign_stack(own, &instruction) &&
		    !returns_to_own_frame(code, own, &instruction))
			change = guarded ? CHANGE_LONG_JUMP : CHANGE_SWITCH;
		follow(own, &instruction);
	}
	return change;
}

static enum stack_change judge_range(const struct code *code, struct address_range range)
{
	struct own_values own = { 0 };
	struct cfa_rule rule;

	/* A cold part inherits the frame and the registers of code that is elsewhere. */
	if (eh_frame_cfa(code->frames, range.start, &rule) && rule.base == CFA_FP)
		own = (struct own_values){ .ever = ARCH_CALLEE_SAVED, .any_slot = true };
	own.now = own.ever;
	if (walk(code, range, &own) == CHANGE_NONE)
		return CHANGE_NONE;
	own.now = own.any_slot ? own.ever : 0;
	return walk(code, range, &own);
}

/* Assembly often has neither a size nor unwind tables; it starts where the last known code ends. */
static struct address_range loose_range(const struct code *code, uint64_t at)
{
	struct address_range range = { at, at + ARCH_LONGEST_INSTRUCTION }, before;

	for (; range.start + LOOSE_CODE_REACH > at; range.start--)
		if (symbols_at(code->symbols, range.start, NULL) ||
		    !object_code_at(code->object, range.start - 1) ||
		    code_extent(code, range.start - 1, &before))
			break;
	return range;
}

static bool is_long_jump_by_name(const struct code *code, uint64_t address)
{
	const struct symbol *symbol = symbols_at(code->symbols, address, NULL);

	return symbol && (strstr(symbol->name, "longjmp") || strstr(symbol->name, "_jumpto"));
}

static int judge_candidate(void *context, uint64_t at)
{
	struct scan *scan = context;
	struct address_range range;
	enum stack_change change;

	if (at < scan->judged_until)
		return 0;
	if (code_extent(scan->code, at, &range))
		scan->judged_until = range.end;
	else
		range = loose_range(scan->code, at);
	change = judge_range(scan->code, range);
	if (change == CHANGE_NONE)
		return 0;
	if (change == CHANGE_LONG_JUMP || is_long_jump_by_name(scan->code, range.start)) {
		scan->findings->long_jumps = true;
		return 0;
	}
	log_debug("%s: the code at %#" PRIx64 " switches stacks", scan->code->object->path,
		  range.start);
	scan->findings->switches = true;
	return 0;
}

static void scan_chunk(struct scan *scan, struct code_span chunk)
{
	arch_scan_stack_loads(chunk, judge_candidate, scan);
	scan->findings->reads_pointer_guard |= arch_has_pointer_guard_read(chunk);
	scan->findings->copies |= arch_has_stack_shift(chunk);
	scan->findings->sets_signal_stack |= arch_has_signal_stack_call(chunk);
}

static int visit_chunk(void *context, struct code_span chunk)
{
	struct scan *scan = context;

	if (chunk.bytes)
		scan_chunk(scan, chunk);
	else
		scan->findings->switches = true;
	return 0;
}

int stack_scan(const struct code *code, struct stack_findings *findings)
{
	struct scan scan = { .code = code, .findings = findings };
	int status;

	*findings = (struct stack_findings){ 0 };
	status = code_visit_chunks(code, visit_chunk, &scan);
	findings->switches |= findings->copies;
	return status;
}
