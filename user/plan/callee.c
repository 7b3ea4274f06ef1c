// SPDX-License-Identifier: MIT
/*
 * Two witnesses say where a parameter is at the entry. The ABI is right unless the compiler gave
 * the function a convention of its own. DWARF is right where it speaks of the entry itself, which
 * for unoptimised code it does not.
 */
#include "plan/callee.h"

#include <string.h>

#include "arch/arch.h"
#include "base/cleanup.h"
#include "base/name_suffixes.h"
#include "base/text.h"
#include "plan/system_v.h"

#define MAX_GO_TYPE_STEPS 256

static const char optimised_out[] = "it was optimised out; read it in a caller, or build with -O0";
static const char not_located[] =
	"DWARF does not say where it is at the entry, and no calling convention is sure to; use "
	"argN if you know its place";

struct witnesses {
	const struct signatures *signatures;
	const struct signature *signature;
	enum convention convention;
	bool is_clone;
	bool is_local; /* by its symbol, which link-time optimisation may have made so */
};

static const struct parameter *parameter_at(const struct witnesses *witnesses, size_t index)
{
	size_t first = witnesses->signature->first_parameter;

	return &witnesses->signatures->parameters.items[first + index];
}

/* Only these may define assembly with the register convention. */
static bool is_go_runtime(const char *name)
{
	static const char *const prefixes[] = { "runtime.", "runtime/", "internal/", "reflect." };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (text_starts_with(name, prefixes[i]))
			return true;
	return !strchr(name, '.');
}

struct callee callee_of(const char *label, const struct symbol *symbol)
{
	struct callee callee = {
		.label = label,
		.no_signature = "its file's DWARF does not describe it; build its source with -g",
	};

	if (symbol && symbol->code == CODE_GO)
		callee.convention = CONVENTION_GO;
	if (symbol && symbol->code == CODE_GO_ASSEMBLY) {
		callee.convention = CONVENTION_GO_STACK;
		callee.convention_unknown =
			!text_ends_with(symbol->name, ".abi0") && is_go_runtime(symbol->name);
	}
	return callee;
}

void callee_free(struct callee *callee)
{
	vec_free(&callee->arguments);
}

struct location callee_raw_argument(const struct callee *callee, size_t number)
{
	size_t registers = convention_register_count(callee->convention);
	struct piece piece = { PIECE_REGISTER, ARCH_WORD_BYTES, 0 };

	if (number < registers) {
		piece.value = convention_register(callee->convention, number);
	} else {
		piece.kind = PIECE_STACK;
		piece.value = (int64_t)(number - registers + 1) * ARCH_WORD_BYTES;
	}
	return (struct location){ { piece }, .count = 1 };
}

static bool has_piece(const struct location *location, enum piece_kind kind)
{
	for (uint32_t i = 0; i < location->count; i++)
		if (location->pieces[i].kind == kind)
			return true;
	return false;
}

static bool is_possible_at_entry(const struct witnesses *witnesses, const struct piece *piece)
{
	if (piece->kind == PIECE_STACK)
		return piece->value >= ARCH_WORD_BYTES;
	return piece->kind != PIECE_REGISTER || piece->value >= DWARF_FIRST_VECTOR_REGISTER ||
	       convention_passes_in(witnesses->convention, piece->value);
}

/* Whether the parameter's location can be taken as true at the entry. */
static bool dwarf_is_firm(const struct witnesses *witnesses, const struct parameter *parameter)
{
	const struct location *location = &parameter->location;

	if (parameter->whereabouts < WHEREABOUTS_THROUGHOUT)
		return false;
	for (uint32_t i = 0; i < location->count; i++)
		if (!is_possible_at_entry(witnesses, &location->pieces[i]))
			return false;
	if (parameter->whereabouts == WHEREABOUTS_AT_ENTRY || !witnesses->signature->by_gcc ||
	    !has_piece(location, PIECE_REGISTER))
		return true;
	/* Unoptimised or untracked, gcc names the register to which it will move the parameter. */
	return witnesses->is_clone && !witnesses->signature->is_untracked;
}

static bool contradicts(const struct location *dwarf, const struct location *abi)
{
	const struct piece *said = &dwarf->pieces[0], *due = &abi->pieces[0];

	/* An empty struct is not passed, yet gcc gives it a place on the stack. */
	if (said->kind == PIECE_MISSING || said->kind == PIECE_CONSTANT ||
	    due->kind == PIECE_MISSING)
		return false;
	if (said->kind != due->kind || dwarf->is_address != abi->is_address)
		return true;
	if (said->kind == PIECE_REGISTER && said->value >= DWARF_FIRST_VECTOR_REGISTER)
		return due->value < DWARF_FIRST_VECTOR_REGISTER;
	return said->value != due->value;
}

static bool may_not_be_passed(const struct parameter *parameter)
{
	return parameter->whereabouts == WHEREABOUTS_NONE ||
	       has_piece(&parameter->location, PIECE_CONSTANT);
}

/* Gives each argument its place by the ABI, or a refusal. Returns whether those places hold. */
static bool apply_system_v(const struct witnesses *witnesses, struct callee *callee)
{
	const struct signature *signature = witnesses->signature;
	struct assignment assignment = { .signatures = witnesses->signatures };
	bool holds = !witnesses->is_clone && !signature->has_own_convention;

	if (assign_result(&assignment, callee->result.type, &callee->result.location))
		callee->result.refusal = NULL;
	for (size_t i = 0; i < callee->arguments.count; i++) {
		const struct parameter *parameter = parameter_at(witnesses, i);
		struct argument *argument = &callee->arguments.items[i];

		/* LLVM drops parameters of a local function without renaming it. */
		if (!signature->by_gcc && witnesses->is_local && may_not_be_passed(parameter))
			assignment.is_lost = true;
		if (!assign_parameter(&assignment, argument->type, &argument->location))
			continue;
		argument->refusal = NULL;
		if (dwarf_is_firm(witnesses, parameter) &&
		    contradicts(&parameter->location, &argument->location))
			holds = false;
	}
	return holds;
}

static void choose_witness(const struct witnesses *witnesses, const struct parameter *parameter,
			   bool abi_holds, struct argument *argument)
{
	const struct signature *signature = witnesses->signature;
	bool abi_knows = abi_holds && !argument->refusal;

	if (abi_knows && signature->by_gcc)
		return;
	/* LLVM's callers leave garbage in an argument that the function never reads. */
	if (parameter->whereabouts == WHEREABOUTS_NONE ||
	    (signature->is_external && !witnesses->is_clone && may_not_be_passed(parameter))) {
		/* Go passes every parameter, but its DWARF leaves some without a place. */
		argument->refusal =
			signature->language == LANGUAGE_GO ? not_located : optimised_out;
	} else if (dwarf_is_firm(witnesses, parameter)) {
		argument->location = parameter->location;
		argument->refusal = NULL;
	} else if (!abi_knows) {
		argument->refusal = not_located;
	}
}

/* The general registers that Go needs for it: more than there are, if it never uses any. */
static size_t go_registers_for(const struct signatures *signatures, const struct type *type,
			       size_t *steps)
{
	size_t never = convention_register_count(CONVENTION_GO) + 1, count = 0;

	if (!type->size || type->kind == TYPE_FLOAT || type->kind == TYPE_COMPLEX)
		return 0;
	if (++*steps > MAX_GO_TYPE_STEPS)
		return never;
	if (type->kind == TYPE_ARRAY) {
		const struct type *item = signatures_type(signatures, type->target);

		return type->size > item->size ? never : go_registers_for(signatures, item, steps);
	}
	for (uint32_t i = 0; i < type->field_count && count < never; i++) {
		uint32_t field_type = signatures->fields.items[type->first_field + i].type;

		count += go_registers_for(signatures, signatures_type(signatures, field_type),
					  steps);
	}
	return type->kind == TYPE_STRUCT ? count : 1;
}

static uint64_t go_alignment(const struct signatures *signatures, const struct type *type,
			     size_t *steps)
{
	uint64_t size = type->kind == TYPE_COMPLEX ? type->size / 2 : type->size, largest = 1;

	if (++*steps > MAX_GO_TYPE_STEPS)
		return ARCH_WORD_BYTES;
	if (type->kind == TYPE_ARRAY)
		return go_alignment(signatures, signatures_type(signatures, type->target), steps);
	if (type->kind != TYPE_STRUCT)
		return size && size < ARCH_WORD_BYTES ? size : ARCH_WORD_BYTES;
	for (uint32_t i = 0; i < type->field_count && largest < ARCH_WORD_BYTES; i++) {
		uint32_t field_type = signatures->fields.items[type->first_field + i].type;
		uint64_t one =
			go_alignment(signatures, signatures_type(signatures, field_type), steps);

		largest = one > largest ? one : largest;
	}
	return largest;
}

/* If only one field of a struct is used, Go's DWARF gives that field's place as the struct's. */
static void correct_go_struct(struct argument *argument, uint64_t due, bool due_is_sure)
{
	struct piece *said = &argument->location.pieces[0];

	if (argument->refusal || argument->type->kind != TYPE_STRUCT ||
	    argument->location.count != 1 || said->kind != PIECE_STACK ||
	    argument->location.is_address || (uint64_t)said->value == due)
		return;
	if (due_is_sure && (uint64_t)said->value - due < argument->type->size)
		said->value = (int64_t)due;
	else
		argument->refusal = not_located;
}

static void apply_go_convention(const struct witnesses *witnesses, struct callee *callee)
{
	size_t left = convention_register_count(witnesses->convention);
	uint64_t offset = ARCH_WORD_BYTES;
	bool agreed = true;

	vec_for_each(argument, &callee->arguments) {
		size_t steps = 0;
		size_t needed = go_registers_for(witnesses->signatures, argument->type, &steps);

		if (needed > left || !argument->type->size) {
			uint64_t alignment;

			steps = 0;
			alignment = go_alignment(witnesses->signatures, argument->type, &steps);
			offset = (offset + alignment - 1) / alignment * alignment;
			correct_go_struct(argument, offset, agreed);
			offset += argument->type->size;
			continue;
		}
		left -= needed;
		/* DWARF may give the slot to which a register argument is yet to be spilled. */
		if (!argument->refusal && has_piece(&argument->location, PIECE_STACK)) {
			argument->refusal = not_located;
			agreed = false;
		}
	}
}

static void describe_result(const struct witnesses *witnesses, struct argument *result)
{
	struct piece word = { PIECE_REGISTER, ARCH_WORD_BYTES, DWARF_RESULT_REGISTER };

	if (result->type->kind == TYPE_VOID) {
		result->refusal = "it returns nothing";
	} else if (witnesses->is_clone || witnesses->signature->has_own_convention) {
		result->refusal =
			"the compiler changed its signature, and may have dropped its result";
	} else if (result->type->kind == TYPE_POINTER &&
		   witnesses->convention != CONVENTION_GO_STACK) {
		result->location = (struct location){ { word }, .count = 1 };
		result->refusal = NULL;
	}
}

static bool may_take_other_arguments(const struct symbol *symbol)
{
	for (const char *dot = strchr(symbol->name + symbol->base_length, '.'); dot;
	     dot = strchr(dot + 1, '.')) {
		const struct clone_suffix *suffix = clone_suffix_at(dot);

		if (suffix && (suffix->kind == CLONE_ADAPTED || suffix->kind == CLONE_PART))
			return true;
	}
	return false;
}

int callee_describe(struct callee *callee, const struct symbol *symbol,
		    const struct signatures *signatures, const struct signature *signature)
{
	struct witnesses witnesses = {
		.signatures = signatures,
		.signature = signature,
		.convention = callee->convention,
		.is_clone = symbol && may_take_other_arguments(symbol),
		.is_local = !signature->is_external || !symbol || symbol->binding == BINDING_LOCAL,
	};
	bool abi_holds;

	callee->no_signature = NULL;
	callee->signatures = signatures;
	callee->result = (struct argument){ "ret", signatures_type(signatures, signature->result),
					    .refusal = "how it is returned is not known" };
	for (uint32_t i = 0; i < signature->parameter_count; i++) {
		const struct parameter *parameter = parameter_at(&witnesses, i);

		if (vec_push(&callee->arguments,
			     (struct argument){ signatures_name(signatures, parameter->name),
						signatures_type(signatures, parameter->type),
						.refusal = not_located }))
			return -ENOMEM;
	}
	abi_holds = signature->language == LANGUAGE_C_FAMILY && apply_system_v(&witnesses, callee);
	for (size_t i = 0; i < callee->arguments.count; i++)
		choose_witness(&witnesses, parameter_at(&witnesses, i), abi_holds,
			       &callee->arguments.items[i]);
	if (signature->language == LANGUAGE_GO)
		apply_go_convention(&witnesses, callee);
	describe_result(&witnesses, &callee->result);
	return 0;
}
