// SPDX-License-Identifier: MIT
/* Reads a value from where it is, as wide and as signed as its type says. */
#include "arch/arch.h"
#include "plan/compiler.h"

#define WORD_BITS 64

struct type integer_type(uint64_t bytes, bool is_signed)
{
	return (struct type){ .kind = TYPE_INTEGER, .size = bytes, .is_signed = is_signed };
}

const struct type *operand_target(const struct compiler *compiler, const struct operand *operand)
{
	return signatures_type(compiler->callee->signatures, operand->type.target);
}

static int64_t bit_count(const struct operand *operand)
{
	return operand->bit_size ?: (int64_t)operand->type.size * 8;
}

static void narrow(struct compiler *compiler, const struct operand *operand, int64_t first_bit,
		   int64_t bits_present)
{
	int64_t bits = bit_count(operand);

	if (bits < bits_present || (operand->type.is_signed && bits < WORD_BITS))
		emit(compiler, OP_NARROW, .number = bits, .value = first_bit,
		     .is_signed = operand->type.is_signed);
}

/* From `offset` bytes and the operand's own offset past the address on top of the stack. */
static int load_bits(struct compiler *compiler, const struct term *node,
		     const struct operand *operand, int64_t offset)
{
	for (int64_t width = 8; width <= WORD_BITS; width *= 2) {
		/*
		 * A bitfield is read by the aligned unit around it, which lies inside its struct.
		 */
		int64_t first_bit = operand->bit_size ? operand->bit_offset & (width - 1) : 0;

		if (width == WORD_BITS && first_bit + bit_count(operand) > width)
			first_bit &= 7;
		if (first_bit + bit_count(operand) > width)
			continue;
		emit_load(compiler, offset + (operand->bit_offset - first_bit) / 8, width / 8);
		narrow(compiler, operand, first_bit, width);
		return 0;
	}
	return refuse_node(compiler, node, "this bitfield spans over 8 bytes, and cannot be read");
}

/* The piece that holds those bits whole, or NULL. Makes the operand's offset relative to it. */
static const struct piece *find_piece(struct operand *operand, int64_t bits)
{
	for (uint32_t i = 0; i < operand->location.count && operand->bit_offset >= 0; i++) {
		const struct piece *piece = &operand->location.pieces[i];
		int64_t piece_bits = (int64_t)piece->size * 8;

		if (operand->bit_offset + bits <= piece_bits)
			return piece;
		operand->bit_offset -= piece_bits;
	}
	return NULL;
}

static int load_register(struct compiler *compiler, const struct term *node,
			 const struct operand *operand, int64_t dwarf_register)
{
	uint8_t number = general_register(dwarf_register);
	size_t start = compiler->code.count;

	if (number == BRANCH_NO_REGISTER)
		return refuse_node(compiler, node,
				   "this is in a vector register, which a probe cannot read");
	if (operand->is_result && dwarf_register != DWARF_RESULT_REGISTER)
		return refuse_node(compiler, node,
				   "only the first 8 bytes of a result can be read");
	if (operand->is_result) {
		emit(compiler, OP_RESULT);
		return 0;
	}
	emit(compiler, OP_REGISTER, .number = number);
	if (compiler->at_return)
		emit_move_to_entry(compiler, start);
	return 0;
}

static int load_passed(struct compiler *compiler, const struct term *node, struct operand *operand)
{
	const struct piece *piece = find_piece(operand, bit_count(operand));
	size_t start = compiler->code.count;
	int status = 0;

	if (piece && piece->kind == PIECE_STACK) {
		emit(compiler, OP_FRAME);
		status = load_bits(compiler, node, operand, piece->value);
		if (!status && compiler->at_return)
			emit_move_to_entry(compiler, start);
		return status;
	}
	if (!piece || piece->kind == PIECE_MISSING ||
	    operand->bit_offset + bit_count(operand) > WORD_BITS)
		return refuse_node(compiler, node,
				   "this part of the value was not passed to %s in one piece, or "
				   "was optimised out",
				   compiler->callee->label);
	if (piece->kind == PIECE_CONSTANT)
		emit(compiler, OP_CONSTANT, .value = piece->value);
	else
		status = load_register(compiler, node, operand, piece->value);
	narrow(compiler, operand, operand->bit_offset, WORD_BITS);
	return status;
}

static int load_scalar(struct compiler *compiler, const struct term *node, struct operand *operand)
{
	int status = 0;

	if (!operand->type.size || operand->type.size > ARCH_WORD_BYTES ||
	    operand->bit_size > WORD_BITS)
		return refuse_node(compiler, node,
				   "this has %llu bytes, and a value may have 1 to 8",
				   (unsigned long long)operand->type.size);
	if (operand->place == OPERAND_PASSED)
		status = load_passed(compiler, node, operand);
	if (operand->place == OPERAND_IN_MEMORY)
		status = load_bits(compiler, node, operand, 0);
	operand->place = OPERAND_COMPUTED;
	operand->bit_offset = operand->bit_size = 0;
	return status;
}

static int load_array_address(struct compiler *compiler, const struct term *node,
			      struct operand *operand)
{
	if (operand->place == OPERAND_PASSED) {
		const struct piece *piece = find_piece(operand, bit_count(operand));

		if (!piece || piece->kind != PIECE_STACK || compiler->at_return)
			return refuse_node(compiler, node,
					   "this array is passed by value and has no address %s; "
					   "read its items by number, as in [0]",
					   compiler->at_return ? "at the return" : "in memory");
		emit(compiler, OP_FRAME, .value = piece->value + operand->bit_offset / 8);
	} else if (operand->bit_offset) {
		emit(compiler, OP_CONSTANT, .value = operand->bit_offset / 8);
		emit(compiler, OP_ADD);
	}
	*operand = (struct operand){
		.type = { TYPE_POINTER, .size = ARCH_WORD_BYTES, .target = operand->type.target },
	};
	return 0;
}

static void point_at(struct compiler *compiler, struct operand *operand, struct type type)
{
	*operand = (struct operand){ .place = OPERAND_IN_MEMORY, .type = type };
	compiler->loads_at_return |= compiler->at_return;
}

static int follow(struct compiler *compiler, const struct term *node, struct operand *operand,
		  struct type target)
{
	int status = load_scalar(compiler, node, operand);

	point_at(compiler, operand, target);
	return status;
}

int operand_resolve(struct compiler *compiler, const struct term *node, struct operand *operand)
{
	if (operand->type.kind != TYPE_REFERENCE)
		return 0;
	return follow(compiler, node, operand, *operand_target(compiler, operand));
}

/* The field's lower half is the offset of its items. */
static void find_items(struct compiler *compiler, const struct argument *field,
		       struct operand *operand)
{
	const struct piece *place = &field->location.pieces[0];
	int64_t end = place->value + (int64_t)place->size;

	emit(compiler, OP_FRAME, .value = field->indirection == FIELD_FROM_ITS_END ? end : 0);
	emit(compiler, OP_FRAME);
	emit_load(compiler, place->value, sizeof(uint16_t));
	emit(compiler, OP_ADD);
	point_at(compiler, operand, *field->type);
}

int operand_of_argument(struct compiler *compiler, const struct term *node,
			const struct argument *argument, struct operand *operand)
{
	*operand = (struct operand){
		.place = OPERAND_PASSED,
		.type = *argument->type,
		.location = argument->location,
		.is_result = argument == &compiler->callee->result,
	};
	if (argument->refusal)
		return refuse_node(compiler, node, "%s of %s cannot be read: %s", argument->name,
				   compiler->callee->label, argument->refusal);
	if (argument->indirection)
		find_items(compiler, argument, operand);
	if (!argument->location.is_address)
		return operand_resolve(compiler, node, operand);
	operand->type = integer_type(ARCH_WORD_BYTES, false);
	return follow(compiler, node, operand, *argument->type)
		       ?: operand_resolve(compiler, node, operand);
}

int operand_load(struct compiler *compiler, const struct term *node, struct operand *operand)
{
	switch (operand->type.kind) {
	case TYPE_INTEGER:
	case TYPE_POINTER:
		return load_scalar(compiler, node, operand);
	case TYPE_ARRAY:
		return load_array_address(compiler, node, operand);
	case TYPE_FLOAT:
	case TYPE_COMPLEX:
	case TYPE_VECTOR:
		return refuse_node(
			compiler, node,
			"this is a floating-point or vector value%s; only integers, "
			"addresses and strings can be read",
			operand->place == OPERAND_PASSED ? ", passed in a vector register" : "");
	case TYPE_STRUCT:
	case TYPE_INCOMPLETE:
		return refuse_node(compiler, node,
				   "this is a whole struct; name one of its fields, or for a word "
				   "behind a pointer write *(u64(POINTER) + OFFSET)");
	default:
		return refuse_node(compiler, node, "this has a type that cannot be read");
	}
}

int operand_dereference(struct compiler *compiler, const struct term *node, struct operand *operand)
{
	int status;

	if (operand->type.kind == TYPE_ARRAY) {
		operand->type = *operand_target(compiler, operand);
		return 0;
	}
	status = operand_load(compiler, node, operand);
	if (status)
		return status;
	if (operand->type.kind == TYPE_POINTER &&
	    operand_target(compiler, operand)->kind != TYPE_VOID) {
		point_at(compiler, operand, *operand_target(compiler, operand));
		return 0;
	}
	point_at(compiler, operand, integer_type(ARCH_WORD_BYTES, true));
	operand->is_raw = true;
	return 0;
}
