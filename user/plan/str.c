// SPDX-License-Identifier: MIT
/* str(): storing a string, and comparing one with a literal. */
#include <string.h>

#include "base/cleanup.h"
#include "plan/compiler.h"

/* How Go and Rust lay out a string. */
static const struct counted_layout {
	const char *bytes;
	const char *length;
} counted_layouts[] = { { "str", "len" }, { "array", "len" }, { "data_ptr", "length" } };

struct string {
	const struct term *node;
	const struct counted_layout *layout; /* or NULL */
	bool is_counted;
	uint64_t room; /* in its array, or 0 */
};

static const struct counted_layout *layout_of(const struct compiler *compiler,
					      const struct type *type)
{
	for (size_t i = 0; i < ARRAY_SIZE(counted_layouts) && type->field_count <= 3; i++)
		if (has_field(compiler, type, counted_layouts[i].bytes) &&
		    has_field(compiler, type, counted_layouts[i].length))
			return &counted_layouts[i];
	return NULL;
}

static int compile_address(struct compiler *compiler, const struct term *node,
			   struct string *string)
{
	const struct term *address = expression_node(compiler->expression, node->left);
	struct operand operand;
	int status = compile_operand(compiler, address, &operand);

	if (status)
		return status;
	*string = (struct string){ .node = node, .layout = layout_of(compiler, &operand.type) };
	string->is_counted = string->layout || node->right != NO_NODE;
	/* An array of one is the old way to write an array of any length. */
	if (operand.type.kind == TYPE_ARRAY && operand.type.size > 1 && !string->is_counted)
		string->room = operand.type.size;
	if (string->layout)
		status = select_field(compiler, address, string->layout->bytes, &operand);
	compiler->loads_at_return |= compiler->at_return;
	return status ?: operand_load(compiler, address, &operand);
}

static int compile_length(struct compiler *compiler, const struct string *string)
{
	const struct term *node = string->node;
	const struct term *whole = expression_node(compiler->expression, node->left);
	struct operand length;

	if (node->right != NO_NODE)
		return compile_value(compiler, expression_node(compiler->expression, node->right),
				     &length);
	return compile_operand(compiler, whole, &length)
		       ?: select_field(compiler, whole, string->layout->length, &length)
		       ?: operand_load(compiler, whole, &length);
}

int compile_string(struct compiler *compiler, const struct term *node, struct operation *ending)
{
	struct string string;
	int status = compile_address(compiler, node, &string);

	if (status)
		return status;
	ending->code = OP_STORE_STRING;
	ending->number = string.is_counted;
	ending->value = string.room <= MAX_STRING_BYTES ? (int64_t)string.room : 0;
	return string.is_counted ? compile_length(compiler, &string) : 0;
}

static void compare_with(struct compiler *compiler, int64_t value)
{
	emit(compiler, OP_CONSTANT, .value = value);
	emit(compiler, OP_EQUAL);
}

/* Byte by byte, up to the first that differs: a shorter string may end where its page does. */
static void compare_bytes(struct compiler *compiler, struct operation address, const char *bytes,
			  int64_t count, bool follows_test)
{
	size_t jumps[MAX_LITERAL_BYTES + 1], jump_count = 0;

	for (int64_t i = 0; i < count; i++) {
		if (i || follows_test) {
			jumps[jump_count++] = compiler->code.count;
			emit(compiler, OP_AND_THEN);
		}
		emit_to(compiler, &compiler->code, address);
		emit_load(compiler, i, 1);
		compare_with(compiler, (unsigned char)bytes[i]);
	}
	while (jump_count)
		emit_landing(compiler, jumps[--jump_count]);
}

int compile_string_comparison(struct compiler *compiler, const struct term *node)
{
	const struct term *literal = expression_node(compiler->expression, node->right);
	uint64_t length = literal->value;
	size_t start = compiler->code.count;
	struct operation address;
	struct string string;
	int status = compile_address(compiler, expression_node(compiler->expression, node->left),
				     &string);

	if (status)
		return status;
	if (string.room && length > string.room)
		return refuse_node(compiler, literal, "this is longer than the array, of %d bytes",
				   (int)string.room);
	if (!string.is_counted && strlen(literal->text) < length)
		return refuse_node(compiler, literal,
				   "a string ends at its first NUL; give str() a length");
	if (compiler->code.count > start + 1)
		emit_move_to_prelude(compiler, start);
	if (compiler->out_of_memory)
		return fail_no_memory(compiler->err);
	address = compiler->code.items[--compiler->code.count];
	if (string.is_counted) {
		status = compile_length(compiler, &string);
		compare_with(compiler, literal->value);
	}
	compare_bytes(compiler, address, literal->text,
		      literal->value + (!string.is_counted && (!length || length != string.room)),
		      string.is_counted);
	if (node->kind == NODE_UNEQUAL)
		emit(compiler, OP_NOT);
	return status;
}
