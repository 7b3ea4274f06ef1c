// SPDX-License-Identifier: MIT
/* Finds the parameters, enumerators and fields that an expression names. */
#include <string.h>

#include "base/cleanup.h"
#include "base/suggest.h"
#include "plan/compiler.h"

/* Bounds the search of a type that contains itself. */
#define MAX_NESTED_TYPES 1024
#define NAME_LIST_BYTES 200

/* The names that were there to choose from. */
struct choices {
	struct suggestions near;
	char all[NAME_LIST_BYTES];
	bool has_more;
};

struct field_search {
	const struct signatures *signatures;
	const char *name;
	struct choices *choices; /* or NULL */
	size_t types_seen;

	size_t matches;
	struct field found; /* with its offset in the outermost type */
};

static void choices_free(struct choices *choices)
{
	suggestions_free(&choices->near);
}

static void offer(struct choices *choices, const char *name)
{
	size_t used = strlen(choices->all);

	if (!*name)
		return;
	suggestions_offer(&choices->near, name);
	choices->has_more |= used + strlen(", ") + strlen(name) >= sizeof(choices->all);
	if (!choices->has_more)
		snprintf(choices->all + used, sizeof(choices->all) - used, "%s%s", used ? ", " : "",
			 name);
}

static int refuse_name(struct compiler *compiler, const struct term *node, const char *owner,
		       const char *what, const struct choices *choices)
{
	auto_free char *near = suggestions_text(&choices->near);

	if (near)
		return refuse_node(compiler, node, "%s has no %s %s; did you mean %s?", owner, what,
				   choices->near.wanted, near);
	return refuse_node(compiler, node, "%s has no %s %s; it has %s%s", owner, what,
			   choices->near.wanted, *choices->all ? choices->all : "none",
			   choices->has_more ? " and more" : "");
}

static int require_signature(struct compiler *compiler, const struct term *node)
{
	const struct callee *callee = compiler->callee;

	if (!callee->no_signature)
		return 0;
	return refuse_node(compiler, node,
			   "names in %s need DWARF, but %s, or use arg0, arg1, ... and "
			   "*(ADDRESS + OFFSET)",
			   callee->label, callee->no_signature);
}

/* NULL unless all those of that name agree. */
static const struct enumerator *find_enumerator(const struct signatures *signatures,
						const char *name)
{
	const struct enumerator *found = NULL;

	vec_for_each(enumerator, &signatures->enumerators) {
		if (strcmp(signatures_name(signatures, enumerator->name), name) != 0)
			continue;
		if (found && found->value != enumerator->value)
			return NULL;
		found = enumerator;
	}
	return found;
}

int select_name(struct compiler *compiler, const struct term *node, struct operand *operand)
{
	auto_cleanup(choices_free) struct choices choices = { .near.wanted = node->text };
	const struct callee *callee = compiler->callee;
	const struct enumerator *enumerator;
	int status = require_signature(compiler, node);

	if (status)
		return status;
	vec_for_each(argument, &callee->arguments) {
		if (!strcmp(argument->name, node->text))
			return operand_of_argument(compiler, node, argument, operand);
		offer(&choices, argument->name);
	}
	enumerator = find_enumerator(callee->signatures, node->text);
	if (!enumerator)
		return refuse_name(compiler, node, callee->label,
				   callee->is_tracepoint ? "field" : "parameter", &choices);
	emit(compiler, OP_CONSTANT, .value = enumerator->value);
	*operand = (struct operand){ .type = integer_type(sizeof(int64_t), true) };
	return 0;
}

bool names_text_field(const struct compiler *compiler, const struct term *node)
{
	vec_for_each(argument, &compiler->callee->arguments)
		if (node->kind == NODE_NAME && !strcmp(argument->name, node->text))
			return argument->holds_text;
	return false;
}

int select_result(struct compiler *compiler, const struct term *node, struct operand *operand)
{
	return require_signature(compiler, node)
		       ?: operand_of_argument(compiler, node, &compiler->callee->result, operand);
}

/* A type's own fields hide those of its bases and anonymous members. */
static void search_type(struct field_search *search, const struct type *type, struct field outer)
{
	const struct signatures *signatures = search->signatures;

	if (type->kind != TYPE_STRUCT || search->types_seen++ > MAX_NESTED_TYPES)
		return;
	for (int nested = 0; nested <= 1; nested++) {
		for (uint32_t i = 0; i < type->field_count; i++) {
			struct field field = signatures->fields.items[type->first_field + i];
			const char *name = signatures_name(signatures, field.name);

			field.bit_offset += outer.bit_offset;
			if (outer.kind == FIELD_VIRTUAL_BASE)
				field.kind = FIELD_VIRTUAL_BASE;
			if (nested && !*name)
				search_type(search, signatures_type(signatures, field.type), field);
			if (!nested && search->choices)
				offer(search->choices, name);
			if (!nested && !strcmp(name, search->name)) {
				search->found = field;
				search->matches++;
				return;
			}
		}
	}
}

bool has_field(const struct compiler *compiler, const struct type *type, const char *name)
{
	struct field_search search = { .signatures = compiler->callee->signatures, .name = name };

	search_type(&search, type, (struct field){ 0 });
	return search.matches;
}

static const char *type_name(const struct compiler *compiler, const struct type *type)
{
	const char *name = signatures_name(compiler->callee->signatures, type->name);

	return *name ? name : "this struct";
}

static int reach_struct(struct compiler *compiler, const struct term *node, struct operand *operand)
{
	int status = 0;

	if (operand->type.kind == TYPE_POINTER || operand->type.kind == TYPE_ARRAY)
		status = operand_dereference(compiler, node, operand);
	if (status || operand->type.kind == TYPE_STRUCT)
		return status;
	if (operand->type.kind == TYPE_INCOMPLETE)
		return refuse_node(compiler, node,
				   "the DWARF has no single definition of %s; use "
				   "*(u64(POINTER) + OFFSET)",
				   type_name(compiler, &operand->type));
	if (operand->is_raw)
		return refuse_node(compiler, node,
				   "what comes before this field has no type; start from a "
				   "parameter's name, or use *(ADDRESS + OFFSET)");
	return refuse_node(compiler, node,
			   "what comes before this field is no struct, nor a pointer to one");
}

int select_field(struct compiler *compiler, const struct term *node, const char *name,
		 struct operand *operand)
{
	auto_cleanup(choices_free) struct choices choices = { .near.wanted = name };
	struct field_search search = { compiler->callee->signatures, name, .choices = &choices };
	int status = reach_struct(compiler, node, operand);
	const char *owner;

	if (status)
		return status;
	owner = type_name(compiler, &operand->type);
	search_type(&search, &operand->type, (struct field){ 0 });
	if (!search.matches)
		return refuse_name(compiler, node, owner, "field", &choices);
	if (search.matches > 1 || search.found.kind == FIELD_VIRTUAL_BASE)
		return refuse_node(compiler, node,
				   "%s is in %s of %s, so it has no one offset; use "
				   "*(u64(POINTER) + OFFSET)",
				   name, search.matches > 1 ? "several bases" : "a virtual base",
				   owner);
	operand->type = *signatures_type(search.signatures, search.found.type);
	operand->bit_offset += (int64_t)search.found.bit_offset;
	operand->bit_size = search.found.bit_size;
	return operand_resolve(compiler, node, operand);
}
