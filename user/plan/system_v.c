// SPDX-License-Identifier: MIT
#include "plan/system_v.h"

#include "arch/arch.h"
#include "arch/convention.h"

#define WORD ((uint64_t)ARCH_WORD_BYTES)
#define MAX_WORDS_IN_REGISTERS 2
/* Bounds the walk of a type that contains itself. */
#define MAX_STEPS 4096

/* Where two meet in one word, the later wins. */
enum word_class {
	CLASS_NONE,
	CLASS_VECTOR,
	CLASS_INTEGER,
};

struct classes {
	const struct signatures *signatures;
	enum word_class words[MAX_WORDS_IN_REGISTERS];
	bool in_memory;
	bool has_wide_float;
	bool has_vector;
	bool is_unknown;
	enum copying copying;
	uint64_t alignment;
	size_t steps;
};

static void occupy(struct classes *classes, uint64_t offset, uint64_t size, enum word_class class)
{
	for (uint64_t i = offset / WORD; i < MAX_WORDS_IN_REGISTERS && i * WORD < offset + size;
	     i++)
		if (class > classes->words[i])
			classes->words[i] = class;
}

static void align_to(struct classes *classes, uint64_t alignment)
{
	if (alignment > classes->alignment)
		classes->alignment = alignment;
}

static void classify_scalar(struct classes *classes, const struct type *type, uint64_t offset)
{
	uint64_t alignment = type->kind == TYPE_COMPLEX ? type->size / 2 : type->size;
	bool is_float = type->kind == TYPE_FLOAT || type->kind == TYPE_COMPLEX;

	classes->is_unknown |= !alignment;
	if (alignment && offset % alignment)
		classes->in_memory = true;
	else
		align_to(classes, alignment);
	classes->has_wide_float |= is_float && alignment > WORD;
	classes->has_vector |= type->kind == TYPE_VECTOR;
	occupy(classes, offset, type->size, is_float ? CLASS_VECTOR : CLASS_INTEGER);
}

static void classify_at(struct classes *classes, const struct type *type, uint64_t offset);

static void classify_fields(struct classes *classes, const struct type *type, uint64_t offset)
{
	if (type->copying > classes->copying)
		classes->copying = type->copying;
	for (uint32_t i = 0; i < type->field_count && classes->steps < MAX_STEPS; i++) {
		const struct field *field =
			&classes->signatures->fields.items[type->first_field + i];
		uint64_t start = offset + field->bit_offset / 8;

		if (field->bit_size)
			occupy(classes, start, (field->bit_offset % 8 + field->bit_size + 7) / 8,
			       CLASS_INTEGER);
		else
			classify_at(classes, signatures_type(classes->signatures, field->type),
				    start);
	}
}

static void classify_items(struct classes *classes, const struct type *type, uint64_t offset)
{
	const struct type *item = signatures_type(classes->signatures, type->target);

	for (uint64_t at = 0; item->size && at < type->size && at < MAX_WORDS_IN_REGISTERS * WORD;
	     at += item->size)
		classify_at(classes, item, offset + at);
}

static void classify_at(struct classes *classes, const struct type *type, uint64_t offset)
{
	align_to(classes, type->alignment);
	if (++classes->steps >= MAX_STEPS || type->kind == TYPE_VOID ||
	    type->kind == TYPE_INCOMPLETE || type->kind == TYPE_UNSUPPORTED)
		classes->is_unknown = true;
	else if (type->kind == TYPE_STRUCT)
		classify_fields(classes, type, offset);
	else if (type->kind == TYPE_ARRAY)
		classify_items(classes, type, offset);
	else
		classify_scalar(classes, type, offset);
}

static struct classes classify(const struct assignment *assignment, const struct type *type)
{
	struct classes classes = { .signatures = assignment->signatures, .alignment = WORD };

	classify_at(&classes, type, 0);
	classes.in_memory |= type->size > MAX_WORDS_IN_REGISTERS * WORD;
	/* How vectors are passed depends on compiler options that DWARF need not record. */
	classes.is_unknown |= classes.has_vector || classes.copying == COPYING_UNKNOWN;
	if (classes.copying == COPYING_BY_CODE)
		classes.is_unknown = false;
	return classes;
}

static size_t count_words(const struct classes *classes, enum word_class class)
{
	return (classes->words[0] == class) + (classes->words[1] == class);
}

static struct location in_registers(const struct classes *classes, const int64_t *registers)
{
	struct location location = { .count = MAX_WORDS_IN_REGISTERS };

	for (size_t i = 0; i < MAX_WORDS_IN_REGISTERS; i++) {
		enum word_class class = classes->words[i];

		location.pieces[i] = (struct piece){
			class == CLASS_NONE ? PIECE_MISSING : PIECE_REGISTER,
			WORD,
			class == CLASS_INTEGER ? *registers++ : DWARF_FIRST_VECTOR_REGISTER,
		};
	}
	return location;
}

bool assign_result(struct assignment *assignment, const struct type *type,
		   struct location *location)
{
	static const int64_t registers[] = { DWARF_RESULT_REGISTER, DWARF_SECOND_RESULT_REGISTER };
	struct classes classes = classify(assignment, type);
	bool is_aggregate = type->kind == TYPE_STRUCT || type->kind == TYPE_INCOMPLETE;

	if (type->kind == TYPE_VOID)
		return true;
	if (classes.is_unknown) {
		assignment->is_lost = true;
		return false;
	}
	if (is_aggregate && (classes.in_memory || classes.copying == COPYING_BY_CODE)) {
		/* The caller passes the address first, and gets it back. */
		assignment->general_registers++;
		*location =
			(struct location){ { { PIECE_REGISTER, WORD, registers[0] } }, 1, true };
	} else {
		*location = in_registers(&classes, registers);
	}
	return true;
}

static bool take_registers(struct assignment *assignment, const struct classes *classes,
			   struct location *location)
{
	size_t general = count_words(classes, CLASS_INTEGER);
	size_t vector = count_words(classes, CLASS_VECTOR);
	int64_t registers[MAX_WORDS_IN_REGISTERS] = { 0 };

	if (classes->in_memory || classes->has_wide_float ||
	    assignment->general_registers + general >
		    convention_register_count(CONVENTION_SYSTEM_V) ||
	    assignment->vector_registers + vector > SYSTEM_V_VECTOR_ARGUMENTS)
		return false;
	for (size_t i = 0; i < general; i++)
		registers[i] =
			convention_register(CONVENTION_SYSTEM_V, assignment->general_registers++);
	assignment->vector_registers += vector;
	*location = in_registers(classes, registers);
	return true;
}

static uint64_t round_up(uint64_t value, uint64_t unit)
{
	return (value + unit - 1) / unit * unit;
}

bool assign_parameter(struct assignment *assignment, const struct type *type,
		      struct location *location)
{
	static const struct type address = { TYPE_POINTER, .size = WORD };
	struct classes classes = classify(assignment, type);
	uint64_t offset;

	assignment->is_lost |= classes.is_unknown;
	if (assignment->is_lost)
		return false;
	if (classes.copying == COPYING_BY_CODE) {
		assign_parameter(assignment, &address, location);
		location->is_address = true;
		return true;
	}
	if (take_registers(assignment, &classes, location))
		return true;
	/* Compilers disagree on an __int128 for which the registers have run out. */
	if (type->kind == TYPE_INTEGER && type->size > WORD) {
		assignment->is_lost = true;
		return false;
	}
	offset = round_up(assignment->stack_bytes, classes.alignment);
	assignment->stack_bytes = offset + round_up(type->size, WORD);
	*location = (struct location){ { { PIECE_STACK, type->size, (int64_t)(WORD + offset) } },
				       .count = 1 };
	return true;
}
