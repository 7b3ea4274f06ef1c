// SPDX-License-Identifier: MIT
/* Gives each operator its meaning. */
#include <sys/param.h>

#include "arch/arch.h"
#include "plan/compiler.h"

/* Constant indexes are folded into an offset in bits, which must not overflow. */
#define LARGEST_FOLDED_OFFSET (1LL << 40)

static const struct term *left_of(const struct compiler *compiler, const struct term *node)
{
	return expression_node(compiler->expression, node->left);
}

static const struct term *right_of(const struct compiler *compiler, const struct term *node)
{
	return expression_node(compiler->expression, node->right);
}

/* Its address is that of a passing record, and would look like a value. */
static int refuse_array_field(struct compiler *compiler, const struct term *node,
			      const struct operand *operand)
{
	if (!compiler->callee->is_tracepoint || operand->type.kind != TYPE_ARRAY)
		return 0;
	return refuse_node(
		compiler, node,
		"this field is an array; take an item with [N], its first bytes with u32(), or its text with str()");
}

int compile_value(struct compiler *compiler, const struct term *node, struct operand *operand)
{
	return compile_operand(compiler, node, operand) ?: refuse_array_field(compiler, node, operand) ?: operand_load(compiler, node, operand);
}

static struct operand computed(bool is_signed)
{
	return (struct operand){ .type = integer_type(ARCH_WORD_BYTES, is_signed) };
}

static struct operand boolean(void)
{
	return (struct operand){ .type = integer_type(ARCH_WORD_BYTES, true), .is_boolean = true };
}

/* Every narrower value fits in a signed word. */
static bool needs_unsigned(const struct operand *operand)
{
	return !operand->type.is_signed && operand->type.size == ARCH_WORD_BYTES;
}

/* A pointer gives only its sign, so that `ret + 8` counts bytes with or without DWARF. */
static void apply_result_type(const struct callee *callee, struct operand *operand)
{
	const struct type *type = callee->result.type;

	if (callee->no_signature || (type->kind != TYPE_INTEGER && type->kind != TYPE_POINTER) ||
	    !type->size || type->size > ARCH_WORD_BYTES)
		return;
	operand->type = integer_type(type->size, type->kind == TYPE_INTEGER && type->is_signed);
	operand->is_raw = false;
}

static int compile_raw(struct compiler *compiler, const struct term *node, struct operand *operand)
{
	const struct callee *callee = compiler->callee;
	struct piece result = { PIECE_REGISTER, ARCH_WORD_BYTES, DWARF_RESULT_REGISTER };

	*operand = computed(true);
	operand->place = OPERAND_PASSED;
	operand->is_raw = true;
	operand->is_result = node->kind == NODE_RESULT;
	operand->location = operand->is_result ? (struct location){ { result }, .count = 1 }
					       : callee_raw_argument(callee, node->value);
	if (operand->is_result)
		apply_result_type(callee, operand);
	if (callee->convention_unknown)
		return refuse_node(compiler, node,
				   "%s is assembly in Go's runtime, and may use registers or the "
				   "stack; read this in its caller",
				   callee->label);
	if (operand->is_result && callee->convention == CONVENTION_GO_STACK)
		return refuse_node(compiler, node,
				   "%s leaves its results on the stack; read ret in its caller",
				   callee->label);
	return 0;
}

static void scale(struct compiler *compiler, uint64_t size)
{
	operation_list *code = &compiler->code;

	if (size <= 1)
		return;
	if (code->count && code->items[code->count - 1].code == OP_CONSTANT) {
		struct operation *constant = &code->items[code->count - 1];

		constant->value = (int64_t)(constant->value * size);
		return;
	}
	emit(compiler, OP_CONSTANT, .value = (int64_t)size);
	emit(compiler, OP_MULTIPLY);
}

static int find_stride(struct compiler *compiler, const struct term *node,
		       const struct operand *pointer, uint64_t *stride)
{
	const struct type *target = operand_target(compiler, pointer);

	*stride = target->kind == TYPE_VOID ? 1 : target->size;
	if (*stride)
		return 0;
	return refuse_node(compiler, node,
			   "the size of what this points to is not known; count bytes, as in "
			   "*(u64(POINTER) + OFFSET)");
}

/* `operand` is the array or pointer. */
static int apply_index(struct compiler *compiler, const struct term *node, struct operand *operand)
{
	const struct term *index = right_of(compiler, node);
	bool is_typed = operand->type.kind == TYPE_POINTER || operand->type.kind == TYPE_ARRAY;
	uint64_t stride = ARCH_WORD_BYTES;
	struct operand position;
	int64_t offset;
	int status = 0;

	if (is_typed && operand_target(compiler, operand)->kind != TYPE_VOID)
		status = find_stride(compiler, node, operand, &stride);
	if (status)
		return status;
	if (index->kind == NODE_INTEGER && compiler->callee->is_tracepoint &&
	    operand->type.kind == TYPE_ARRAY && operand->type.size &&
	    (uint64_t)index->value >= operand->type.size / stride)
		return refuse_node(compiler, index, "this array has only %d items, counted from 0",
				   (int)(operand->type.size / stride));
	if (index->kind == NODE_INTEGER && !__builtin_mul_overflow(index->value, stride, &offset) &&
	    offset > -LARGEST_FOLDED_OFFSET && offset < LARGEST_FOLDED_OFFSET) {
		status = operand_dereference(compiler, node, operand);
		operand->bit_offset += offset * 8;
		return status;
	}
	status = operand_load(compiler, node, operand) ?: compile_value(compiler, index, &position);
	scale(compiler, stride);
	emit(compiler, OP_ADD);
	return status ?: operand_dereference(compiler, node, operand);
}

static int apply_indirection(struct compiler *compiler, const struct term *node,
			     struct operand *operand)
{
	if (node->kind == NODE_INDEX)
		return apply_index(compiler, node, operand);
	return operand_dereference(compiler, node, operand);
}

/* What a field is taken from. Only there does `ret` have all of its declared type. */
static int compile_owner(struct compiler *compiler, const struct term *node,
			 struct operand *operand)
{
	if (node->kind == NODE_RESULT)
		return select_result(compiler, node, operand);
	if (node->kind != NODE_INDEX && node->kind != NODE_DEREFERENCE)
		return compile_operand(compiler, node, operand);
	return compile_owner(compiler, left_of(compiler, node), operand)
		       ?: apply_indirection(compiler, node, operand);
}

static int compile_cast(struct compiler *compiler, const struct term *node, struct operand *operand)
{
	struct type type = integer_type(node->value / 8, !node->is_unsigned);
	const struct term *inner = left_of(compiler, node);
	int status = compile_operand(compiler, inner, operand);
	bool reads_less;

	if (status)
		return status;
	if (compiler->callee->is_tracepoint && operand->type.kind == TYPE_ARRAY)
		operand->type = integer_type(MIN(operand->type.size ?: type.size, type.size),
					     type.is_signed);
	/* The bytes that the cast drops may lie in a page that is not mapped. */
	reads_less = operand->place != OPERAND_COMPUTED && operand->type.kind == TYPE_INTEGER &&
		     !operand->bit_size && type.size <= operand->type.size;
	if (reads_less)
		operand->type = type;
	status = operand_load(compiler, inner, operand);
	if (!reads_less && type.size < ARCH_WORD_BYTES)
		emit(compiler, OP_NARROW, .number = node->value, .is_signed = type.is_signed);
	*operand = (struct operand){ .type = type };
	return status;
}

static int compile_sum(struct compiler *compiler, const struct term *node, struct operand *left,
		       const struct operand *right)
{
	uint64_t stride = 1;
	int status = 0;

	if (right->type.kind == TYPE_POINTER)
		status = find_stride(compiler, node, right, &stride);
	if (!status && stride != 1)
		return refuse_node(compiler, node,
				   "a pointer to items of several bytes must come first; to count "
				   "bytes, put u64() around each pointer");
	if (!status && left->type.kind == TYPE_POINTER && right->type.kind != TYPE_POINTER)
		status = find_stride(compiler, node, left, &stride);
	scale(compiler, stride);
	emit(compiler, node->kind == NODE_ADD ? OP_ADD : OP_SUBTRACT);
	if (right->type.kind == TYPE_POINTER)
		*left = node->kind == NODE_ADD ? *right : computed(true);
	else if (left->type.kind != TYPE_POINTER)
		*left = computed(!needs_unsigned(left) && !needs_unsigned(right));
	return status;
}

static bool asks_if_negative(const struct term *comparison, const struct term *limit)
{
	if (limit->kind != NODE_INTEGER || limit->is_unsigned)
		return false;
	return limit->value < 0 || (!limit->value && comparison->kind != NODE_EQUAL &&
				    comparison->kind != NODE_UNEQUAL);
}

static int compile_comparison(struct compiler *compiler, const struct term *node,
			      struct operand *left, const struct operand *right)
{
	bool is_signed = !needs_unsigned(left) && !needs_unsigned(right);
	const struct term *limit = right_of(compiler, node);
	enum node_kind kind = node->kind;

	if (!left->type.is_signed && is_signed && limit->kind == NODE_INTEGER && limit->value < 0)
		return refuse_node(compiler, limit,
				   "the other side is unsigned and never negative; put i%d() "
				   "around it",
				   (int)left->type.size * 8);
	compiler->compares_raw_with_negative |= left->is_raw && asks_if_negative(node, limit);
	if (kind == NODE_EQUAL || kind == NODE_UNEQUAL)
		emit(compiler, OP_EQUAL);
	else
		emit(compiler, kind == NODE_LESS || kind == NODE_AT_LEAST ? OP_LESS : OP_GREATER,
		     .is_signed = is_signed);
	if (kind == NODE_UNEQUAL || kind == NODE_AT_LEAST || kind == NODE_AT_MOST)
		emit(compiler, OP_NOT);
	*left = boolean();
	return 0;
}

static int compile_binary(struct compiler *compiler, const struct term *node, struct operand *left)
{
	struct operand right;
	int status;

	if (right_of(compiler, node)->kind == NODE_LITERAL) {
		*left = boolean();
		return compile_string_comparison(compiler, node);
	}
	status = compile_value(compiler, left_of(compiler, node), left)
			 ?: compile_value(compiler, right_of(compiler, node), &right);
	if (status)
		return status;
	if (node->kind == NODE_ADD || node->kind == NODE_SUBTRACT)
		return compile_sum(compiler, node, left, &right);
	if (node->kind != NODE_MULTIPLY && node->kind != NODE_BIT_AND)
		return compile_comparison(compiler, node, left, &right);
	emit(compiler, node->kind == NODE_MULTIPLY ? OP_MULTIPLY : OP_AND);
	*left = computed(!needs_unsigned(left) && !needs_unsigned(&right));
	return 0;
}

static int compile_truth(struct compiler *compiler, const struct term *node)
{
	struct operand operand;
	int status = compile_value(compiler, node, &operand);

	if (!status && !operand.is_boolean) {
		emit(compiler, OP_NOT);
		emit(compiler, OP_NOT);
	}
	return status;
}

static int compile_logic(struct compiler *compiler, const struct term *node)
{
	int status = compile_truth(compiler, left_of(compiler, node));
	size_t jump = compiler->code.count;

	emit(compiler, node->kind == NODE_AND ? OP_AND_THEN : OP_OR_ELSE);
	status = status ?: compile_truth(compiler, right_of(compiler, node));
	emit_landing(compiler, jump);
	return status;
}

static int compile_unary(struct compiler *compiler, const struct term *node,
			 struct operand *operand)
{
	int status;

	if (node->kind == NODE_NEGATE)
		emit(compiler, OP_CONSTANT);
	status = compile_value(compiler, left_of(compiler, node), operand);
	emit(compiler, node->kind == NODE_NEGATE ? OP_SUBTRACT : OP_NOT);
	*operand = node->kind == NODE_NEGATE ? computed(true) : boolean();
	return status;
}

int compile_operand(struct compiler *compiler, const struct term *node, struct operand *operand)
{
	switch (node->kind) {
	case NODE_INTEGER:
		emit(compiler, OP_CONSTANT, .value = node->value);
		*operand = computed(!node->is_unsigned);
		return 0;
	case NODE_ARGUMENT:
	case NODE_RESULT:
		return compile_raw(compiler, node, operand);
	case NODE_NAME:
		return select_name(compiler, node, operand);
	case NODE_FIELD:
		return compile_owner(compiler, left_of(compiler, node), operand)
			       ?: select_field(compiler, node, node->text, operand);
	case NODE_INDEX:
	case NODE_DEREFERENCE:
		return compile_operand(compiler, left_of(compiler, node), operand)
			       ?: apply_indirection(compiler, node, operand);
	case NODE_CAST:
		return compile_cast(compiler, node, operand);
	case NODE_NEGATE:
	case NODE_NOT:
		return compile_unary(compiler, node, operand);
	case NODE_AND:
	case NODE_OR:
		*operand = boolean();
		return compile_logic(compiler, node);
	default:
		return compile_binary(compiler, node, operand);
	}
}

static int stack_change(const struct operation *operation)
{
	switch (operation->code) {
	case OP_CONSTANT:
	case OP_REGISTER:
	case OP_FRAME:
	case OP_RESULT:
	case OP_SLOT:
		return 1;
	case OP_LOAD:
	case OP_NARROW:
	case OP_NOT:
		return 0;
	default:
		return -1;
	}
}

static bool fits_the_stack(const operation_list *code)
{
	int depth = 0;

	vec_for_each(operation, code) {
		depth += stack_change(operation);
		if (depth > MAX_STACK_DEPTH)
			return false;
	}
	return true;
}

int compile_statement(struct compiler *compiler, const struct expression *expression,
		      struct operation ending, operation_list *list, enum column_type *type)
{
	const struct term *root = expression_root(expression);
	const struct term as_text = { NODE_STRING, root->at, expression->root, .right = NO_NODE };
	struct operand operand = { 0 };
	int status;

	if (ending.code == OP_STORE && names_text_field(compiler, root))
		root = &as_text;
	compiler_start_statement(compiler);
	compiler->expression = expression;
	compiler->at_return = expression->at_return;
	status = root->kind == NODE_STRING ? compile_string(compiler, root, &ending)
					   : compile_value(compiler, root, &operand);
	if (status)
		return status;
	if (!fits_the_stack(&compiler->code) || !fits_the_stack(&compiler->prelude))
		return refuse_node(compiler, root, "this is nested too deeply; simplify it");
	emit_all(compiler, list, &compiler->prelude);
	emit_statement(compiler, list, &compiler->code, ending);
	if (type && root->kind == NODE_STRING)
		*type = COLUMN_STRING;
	else if (type)
		*type = operand.type.is_signed ? COLUMN_SIGNED : COLUMN_UNSIGNED;
	return 0;
}
