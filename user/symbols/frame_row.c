// SPDX-License-Identifier: MIT
#include "symbols/frame_row.h"

#include <dwarf.h>

#include "symbols/cursor.h"

#define MAX_OPERANDS 16
#define MAX_EXPRESSION_BYTES 256

/* Expressions run straight through: unwind tables have no use for DWARF's branches. */
struct evaluation {
	struct cursor program;
	const struct frame_registers *frame;
	struct stack_reader stack;
	uint64_t operands[MAX_OPERANDS];
	size_t count;
};

static bool get_register(const struct frame_registers *frame, uint64_t number, uint64_t *value)
{
	if (number >= CFA_REGISTERS || !(frame->known >> number & 1))
		return false;
	*value = frame->values[number];
	return true;
}

static void push(struct evaluation *evaluation, uint64_t value)
{
	if (evaluation->count == MAX_OPERANDS)
		cursor_fail(&evaluation->program);
	else
		evaluation->operands[evaluation->count++] = value;
}

static uint64_t pop(struct evaluation *evaluation)
{
	if (evaluation->count)
		return evaluation->operands[--evaluation->count];
	cursor_fail(&evaluation->program);
	return 0;
}

static uint64_t combine(struct evaluation *evaluation, uint8_t opcode)
{
	uint64_t right = pop(evaluation), left = pop(evaluation);

	switch (opcode) {
	case DW_OP_plus:
		return left + right;
	case DW_OP_minus:
		return left - right;
	case DW_OP_mul:
		return left * right;
	case DW_OP_and:
		return left & right;
	case DW_OP_or:
		return left | right;
	case DW_OP_shl:
		return right < 64 ? left << right : 0;
	case DW_OP_shr:
		return right < 64 ? left >> right : 0;
	case DW_OP_ge:
		return (int64_t)left >= (int64_t)right;
	case DW_OP_gt:
		return (int64_t)left > (int64_t)right;
	case DW_OP_le:
		return (int64_t)left <= (int64_t)right;
	case DW_OP_lt:
		return (int64_t)left < (int64_t)right;
	default:
		cursor_fail(&evaluation->program);
		return 0;
	}
}

/* DW_OP_const1u to DW_OP_const8s come in pairs, unsigned and signed, of doubling size. */
static uint64_t read_constant(struct cursor *program, uint8_t opcode)
{
	unsigned int form = opcode - DW_OP_const1u, size = 1U << (form / 2);
	uint64_t value = cursor_unsigned(program, size), sign = 1ULL << (8 * size - 1);

	return form % 2 ? (value ^ sign) - sign : value;
}

static void run_operation(struct evaluation *evaluation, uint8_t opcode)
{
	struct cursor *program = &evaluation->program;
	uint64_t value = 0;

	if (opcode >= DW_OP_lit0 && opcode <= DW_OP_lit31) {
		value = opcode - DW_OP_lit0;
	} else if (opcode >= DW_OP_const1u && opcode <= DW_OP_const8s) {
		value = read_constant(program, opcode);
	} else if (opcode >= DW_OP_breg0 && opcode <= DW_OP_breg31) {
		if (!get_register(evaluation->frame, opcode - DW_OP_breg0, &value))
			cursor_fail(program);
		value += cursor_sleb(program);
	} else if (opcode == DW_OP_deref) {
		if (!evaluation->stack.read(evaluation->stack.context, pop(evaluation), &value))
			cursor_fail(program);
	} else if (opcode == DW_OP_constu) {
		value = cursor_uleb(program);
	} else if (opcode == DW_OP_consts) {
		value = cursor_sleb(program);
	} else if (opcode == DW_OP_plus_uconst) {
		value = pop(evaluation) + cursor_uleb(program);
	} else if (opcode == DW_OP_dup) {
		value = pop(evaluation);
		push(evaluation, value);
	} else if (opcode == DW_OP_drop) {
		pop(evaluation);
		return;
	} else {
		value = combine(evaluation, opcode);
	}
	push(evaluation, value);
}

/* `cfa`, if given, is the first operand. */
static bool evaluate(const struct register_rule *rule, const struct frame_registers *frame,
		     struct stack_reader stack, const uint64_t *cfa, uint64_t *result)
{
	struct evaluation evaluation = { cursor_over(rule->expression, rule->value, 0), frame,
					 .stack = stack };

	if (rule->value > MAX_EXPRESSION_BYTES)
		return false;
	if (cfa)
		push(&evaluation, *cfa);
	while (evaluation.program.left && !evaluation.program.failed)
		run_operation(&evaluation, cursor_unsigned(&evaluation.program, 1));
	*result = pop(&evaluation);
	return !evaluation.program.failed;
}

bool frame_row_cfa(const struct frame_row *row, const struct frame_registers *frame,
		   struct stack_reader stack, uint64_t *cfa)
{
	if (row->cfa.kind == RULE_IS_EXPRESSION)
		return evaluate(&row->cfa, frame, stack, NULL, cfa);
	if (row->cfa.kind != RULE_SAME || !get_register(frame, row->base, cfa))
		return false;
	*cfa += row->offset;
	return true;
}

static bool recover(const struct frame_row *row, unsigned int number,
		    const struct frame_registers *frame, struct stack_reader stack, uint64_t cfa,
		    uint64_t *value)
{
	const struct register_rule *rule = &row->registers[number];

	switch (rule->kind) {
	case RULE_SAME:
		*value = cfa;
		return number == CFA_SP ||
		       ((CFA_CALLEE_SAVED >> number & 1) && get_register(frame, number, value));
	case RULE_AT_OFFSET:
		return stack.read(stack.context, cfa + rule->value, value);
	case RULE_IS_OFFSET:
		*value = cfa + rule->value;
		return true;
	case RULE_IN_REGISTER:
		return get_register(frame, rule->value, value);
	case RULE_AT_EXPRESSION:
		return evaluate(rule, frame, stack, &cfa, value) &&
		       stack.read(stack.context, *value, value);
	case RULE_IS_EXPRESSION:
		return evaluate(rule, frame, stack, &cfa, value);
	default:
		return false;
	}
}

bool frame_row_apply(const struct frame_row *row, const struct frame_registers *frame,
		     struct stack_reader stack, struct frame_registers *caller)
{
	const uint32_t needed = 1U << CFA_SP | 1U << CFA_PC;
	uint64_t cfa;

	if (!frame_row_cfa(row, frame, stack, &cfa))
		return false;
	caller->known = 0;
	for (unsigned int i = 0; i < CFA_REGISTERS; i++)
		if (recover(row, i, frame, stack, cfa, &caller->values[i]))
			caller->known |= 1U << i;
	return (caller->known & needed) == needed;
}
