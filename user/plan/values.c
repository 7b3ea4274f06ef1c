// SPDX-License-Identifier: MIT
#include "plan/values.h"

#include "plan/body.h"

#define MAX_TABLE_ENTRIES 65536
#define DEEPEST_FRAME (1 << 30)

static const struct value unknown;

static int32_t checked_depth(int64_t depth)
{
	return depth > -DEEPEST_FRAME && depth < DEEPEST_FRAME ? (int32_t)depth : DEPTH_UNKNOWN;
}

struct values values_from_cfa(const struct cfa_rule *rule)
{
	struct values values = { .depth = DEPTH_UNKNOWN };

	if (rule->is_expression)
		return values;
	if (rule->base == CFA_SP)
		values.depth = checked_depth(rule->offset - ARCH_WORD_BYTES);
	else if (rule->base == CFA_FP)
		values.registers[ARCH_FRAME_POINTER] =
			(struct value){ VALUE_STACK, .number = rule->offset - ARCH_WORD_BYTES };
	return values;
}

static struct value register_value(const struct values *values, uint8_t number)
{
	if (number >= ARCH_REGISTER_COUNT)
		return unknown;
	if (number != ARCH_STACK_POINTER)
		return values->registers[number];
	if (!depth_is_known(values->depth))
		return unknown;
	return (struct value){ VALUE_STACK, .number = values->depth };
}

int32_t values_frame_depth(const struct values *values)
{
	const struct value *frame = &values->registers[ARCH_FRAME_POINTER];

	return frame->kind == VALUE_STACK ? checked_depth((int64_t)frame->number) : DEPTH_UNKNOWN;
}

static struct value constant(uint64_t number)
{
	return (struct value){ VALUE_CONSTANT, .number = number };
}

static struct value index_below(uint64_t count)
{
	if (!count || count > MAX_TABLE_ENTRIES)
		return unknown;
	return (struct value){ VALUE_INDEX, .count = count };
}

static struct value sum(struct value a, struct value b)
{
	if (a.kind == VALUE_CONSTANT && b.kind != VALUE_CONSTANT) {
		struct value first = a;

		a = b;
		b = first;
	}
	if (b.kind != VALUE_CONSTANT)
		return unknown;
	switch (a.kind) {
	case VALUE_STACK:
		a.number -= b.number;
		return a;
	case VALUE_OFFSET:
	case VALUE_OFFSET_LABEL:
		a.kind = VALUE_OFFSET_LABEL;
		a.number += b.number;
		return a;
	default:
		/* A constant that is added to is a counter, whose first value would mislead. */
		return unknown;
	}
}

static struct value address_value(const struct values *values, const struct memory_operand *memory)
{
	struct value value = register_value(values, memory->base);

	if (memory->base == BRANCH_NO_REGISTER && memory->index == BRANCH_NO_REGISTER)
		return constant(memory->displacement);
	if (memory->index != BRANCH_NO_REGISTER) {
		if (memory->scale != 1 || value.kind == VALUE_STACK)
			return unknown;
		value = sum(value, register_value(values, memory->index));
	}
	return sum(value, constant(memory->displacement));
}

static bool same_memory(const struct memory_operand *a, const struct memory_operand *b)
{
	return a->present && a->base == b->base && a->index == b->index &&
	       a->displacement == b->displacement;
}

static struct value loaded_value(const struct values *values, const struct memory_operand *memory)
{
	struct value base = register_value(values, memory->base);
	struct value index = register_value(values, memory->index);
	struct value entry = { .table = memory->displacement };

	if (values->comparison.count && same_memory(&values->comparison.memory, memory))
		return index_below(values->comparison.count);
	if (memory->index == BRANCH_NO_REGISTER || memory->thread_local)
		return unknown;
	if (memory->scale == 1 && index.kind == VALUE_CONSTANT)
		entry.table += index.number; /* unoptimised code scales the index beforehand */
	else if (base.kind == VALUE_CONSTANT)
		entry.table += base.number;
	else if (memory->base != BRANCH_NO_REGISTER)
		return unknown;
	if (memory->scale == memory->size && index.kind == VALUE_INDEX)
		entry.count = index.count;
	if (memory->size == sizeof(int32_t))
		entry.kind = VALUE_OFFSET;
	else if (memory->size == sizeof(uint64_t))
		entry.kind = VALUE_POINTER;
	return entry;
}

static struct value result_of(const struct values *values, const struct instruction *instruction)
{
	struct value source = register_value(values, instruction->source);

	switch (instruction->operation) {
	case OPERATION_CONSTANT:
		return constant(instruction->immediate);
	case OPERATION_COPY:
		return source;
	case OPERATION_ADDRESS:
		return address_value(values, &instruction->memory);
	case OPERATION_LOAD:
	case OPERATION_LOAD_SIGNED:
		return loaded_value(values, &instruction->memory);
	case OPERATION_ADD:
		if (instruction->source == BRANCH_NO_REGISTER)
			source = constant(instruction->immediate);
		else if (register_value(values, instruction->destination).kind == VALUE_STACK)
			return unknown;
		return sum(register_value(values, instruction->destination), source);
	default:
		return unknown;
	}
}

/* After alloca or alignment, a function gets its own stack pointer back from where it saved it. */
static int32_t depth_after_load(const struct values *values, const struct instruction *instruction)
{
	uint8_t base = instruction->memory.base;
	bool from_frame = instruction->stack_effect == STACK_FROM_REGISTER ||
			  base == ARCH_STACK_POINTER || base == ARCH_FRAME_POINTER;

	if (values->depth == DEPTH_SWITCHED || !from_frame)
		return DEPTH_SWITCHED;
	if (values->depth == DEPTH_UNKNOWN || depth_is_known(values_frame_depth(values)))
		return DEPTH_UNKNOWN;
	return DEPTH_SWITCHED;
}

static int32_t depth_after(const struct values *values, const struct instruction *instruction)
{
	struct value source = register_value(values, instruction->source);

	switch (instruction->stack_effect) {
	case STACK_KEPT:
		return values->depth;
	case STACK_ADJUSTED:
		if (!depth_is_known(values->depth))
			return values->depth;
		return checked_depth((int64_t)values->depth - instruction->stack_change);
	case STACK_FROM_REGISTER:
		if (source.kind == VALUE_STACK)
			return checked_depth((int64_t)source.number - instruction->stack_change);
		return depth_after_load(values, instruction);
	case STACK_RAISED:
		return values->depth == DEPTH_UNKNOWN ? DEPTH_UNKNOWN : DEPTH_SWITCHED;
	case STACK_LOADED:
		return depth_after_load(values, instruction);
	default:
		return values->depth == DEPTH_SWITCHED ? DEPTH_SWITCHED : DEPTH_UNKNOWN;
	}
}

static void note_comparison(struct comparison *comparison, const struct instruction *instruction)
{
	switch (instruction->operation) {
	case OPERATION_COMPARE:
		*comparison = (struct comparison){ .memory = instruction->memory,
						   .limit = instruction->immediate,
						   .number = instruction->destination,
						   .pending = true };
		break;
	case OPERATION_OTHER:
	case OPERATION_ADD:
	case OPERATION_MASK:
		/* It may have changed the flags. */
		if (instruction->flow != FLOW_JUMP)
			*comparison = (struct comparison){ 0 };
		break;
	default:
		if (instruction->written &
		    (REGISTER_BIT(comparison->number) | REGISTER_BIT(comparison->memory.base)))
			*comparison = (struct comparison){ 0 };
	}
}

void values_step(struct values *values, const struct instruction *instruction)
{
	struct value result = result_of(values, instruction);
	register_set lost = instruction->written;

	values->depth = depth_after(values, instruction);
	if (instruction->flow == FLOW_CALL || instruction->flow == FLOW_INDIRECT_CALL)
		lost |= (register_set)~ARCH_CALLEE_SAVED;
	for (unsigned int left = lost; left; left &= left - 1)
		values->registers[__builtin_ctz(left)] = unknown;
	if (result.kind != VALUE_UNKNOWN && instruction->destination != BRANCH_NO_REGISTER)
		values->registers[instruction->destination] = result;
	note_comparison(&values->comparison, instruction);
}

void values_branch(struct values *values, uint8_t condition, bool taken)
{
	struct comparison *comparison = &values->comparison;
	struct value index;

	if (!comparison->pending)
		return;
	index = index_below(arch_values_in_bound(condition, taken, comparison->limit));
	comparison->count = index.count;
	if (index.count && comparison->number != BRANCH_NO_REGISTER)
		values->registers[comparison->number] = index;
}

struct value values_jump_target(const struct values *values, const struct instruction *jump)
{
	if (jump->indirect.load)
		return loaded_value(values, &jump->memory);
	return register_value(values, jump->indirect.base);
}
