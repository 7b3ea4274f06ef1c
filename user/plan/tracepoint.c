// SPDX-License-Identifier: MIT
/* Presents a tracepoint to the compiler as a function whose arguments lie in the record. */
#include "plan/tracepoint.h"

#include <string.h>
#include <traceevent/event-parse.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "plan/compiler.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
#define DWARF_FIRST_REGISTER 0
#define DWARF_SECOND_REGISTER 1

struct description {
	struct signatures signatures;
	struct callee callee;
};

static void description_free(struct description *description)
{
	signatures_free(&description->signatures);
	callee_free(&description->callee);
}

const char *tracepoint_name(const struct probe_request *request)
{
	return request->pattern + strlen(TRACEPOINT_PREFIX);
}

/* Here ret and argN are names like any other, and many tracepoints have such fields. */
static int adapt_expression(struct expression *expression, struct error *err)
{
	bool names_ret = false;

	vec_for_each(node, &expression->nodes) {
		if (node->kind != NODE_ARGUMENT && node->kind != NODE_RESULT)
			continue;
		names_ret |= node->kind == NODE_RESULT;
		free(node->text);
		node->text = node->kind == NODE_RESULT ? strdup("ret")
						       : text_format("arg%d", (int)node->value);
		node->kind = NODE_NAME;
		if (!node->text)
			return fail_no_memory(err);
	}
	if (expression->at_return && !names_ret)
		return fail_at(err, expression->source, expression->start,
			       "a tracepoint has no return; leave out @exit");
	expression->at_return = false;
	return 0;
}

static int parse_request(const struct probe_request *request, size_t index, struct query *query,
			 struct error *err)
{
	int status = query_parse(request, index, query, err);

	for (size_t i = 0; i < query->key_parts && !status; i++)
		status = adapt_expression(&query->key[i], err);
	return status ?: adapt_expression(&query->columns[0].expression, err)
			      ?: adapt_expression(&query->where, err);
}

int tracepoint_check_syntax(const struct probe_request *request, struct error *err)
{
	auto_cleanup(query_free) struct query query = { 0 };
	const char *name = tracepoint_name(request);
	size_t category = strspn(name, NAME_CHARACTERS);
	const char *member = name + category + (name[category] == ':');

	if (!category || name[category] != ':' || !*member ||
	    member[strspn(member, NAME_CHARACTERS)])
		return fail(
			err, -EINVAL,
			"'%s' is not tracepoint:CATEGORY:NAME, such as tracepoint:sock:inet_sock_set_state",
			request->pattern);
	return parse_request(request, 0, &query, err);
}

/* Their room is reserved, as arguments point at them. */
static const struct type *add_type(struct signatures *signatures, struct type type)
{
	signatures->types.items[signatures->types.count] = type;
	return &signatures->types.items[signatures->types.count++];
}

static bool holds_text(const struct tep_format_field *field)
{
	return (field->flags & TEP_FIELD_IS_ARRAY) && field->elementsize == 1 &&
	       strstr(field->type, "char") && !strstr(field->type, "unsigned");
}

static int add_field(struct description *description, const struct tep_format_field *field)
{
	struct signatures *signatures = &description->signatures;
	bool is_signed = field->flags & TEP_FIELD_IS_SIGNED;
	struct argument argument = {
		.name = field->name,
		.location = { { { PIECE_STACK, field->size, field->offset } }, .count = 1 },
		.holds_text = holds_text(field),
		.indirection = !(field->flags & TEP_FIELD_IS_DYNAMIC) ? FIELD_IN_PLACE
			       : field->flags & TEP_FIELD_IS_RELATIVE ? FIELD_FROM_ITS_END
								      : FIELD_FROM_RECORD,
	};
	struct type type = integer_type(field->size, is_signed);

	if ((field->flags & TEP_FIELD_IS_ARRAY) || argument.indirection) {
		type = (struct type){ TYPE_ARRAY, .size = argument.indirection ? 0 : field->size,
				      .target = signatures->types.count };
		add_type(signatures, integer_type(field->elementsize ?: 1, is_signed));
	}
	argument.type = add_type(signatures, type);
	return vec_push(&description->callee.arguments, argument);
}

/* A BPF program finds the common fields overwritten, so the kernel side supplies these. */
static int add_task_field(struct description *description, const char *name, int dwarf_register)
{
	const struct argument argument = {
		.name = name,
		.type = add_type(&description->signatures, integer_type(sizeof(pid_t), true)),
		.location = { { { PIECE_REGISTER, sizeof(pid_t), dwarf_register } }, .count = 1 },
	};

	return vec_push(&description->callee.arguments, argument);
}

/* False where the kernel has left an enumerator's name in place of its number. */
static bool value_of(const struct tep_print_flag_sym *symbol, int64_t *value)
{
	char *end;

	if (!symbol->value || !symbol->str)
		return false;
	*value = (int64_t)strtoull(symbol->value, &end, 0);
	return end != symbol->value;
}

static int add_enumerators(struct signatures *signatures, const struct tep_print_flag_sym *symbol)
{
	for (; symbol; symbol = symbol->next) {
		struct enumerator enumerator = { .name = signatures->text.count };
		size_t bytes;

		if (!value_of(symbol, &enumerator.value))
			continue;
		bytes = strlen(symbol->str) + 1;
		if (vec_reserve(&signatures->text, enumerator.name + bytes) ||
		    vec_push(&signatures->enumerators, enumerator))
			return -ENOMEM;
		memcpy(signatures->text.items + enumerator.name, symbol->str, bytes);
		signatures->text.count += bytes;
	}
	return 0;
}

static int describe(struct description *description, const struct tep_event *event)
{
	struct signatures *signatures = &description->signatures;
	int status = vec_reserve(&signatures->types, 2 * (size_t)event->format.nr_fields + 3)
			     ?: vec_push(&signatures->text, '\0');

	if (status)
		return status;
	description->callee.signatures = signatures;
	add_type(signatures, (struct type){ .kind = TYPE_VOID });
	for (const struct tep_format_field *at = event->format.fields; at && !status; at = at->next)
		status = add_field(description, at);
	for (const struct tep_print_arg *at = event->print_fmt.args; at && !status; at = at->next)
		if (at->type == TEP_PRINT_SYMBOL)
			status = add_enumerators(signatures, at->symbol.symbols);
	return status ?: add_task_field(description, "common_pid", DWARF_FIRST_REGISTER)
			      ?: add_task_field(description, "common_tgid", DWARF_SECOND_REGISTER);
}

static const struct tep_print_flag_sym *names_of(const struct tep_event *event,
						 const struct term *value)
{
	for (const struct tep_print_arg *at = event->print_fmt.args; at; at = at->next) {
		const struct tep_print_arg *subject =
			at->type == TEP_PRINT_SYMBOL ? at->symbol.field : NULL;

		if (value->kind == NODE_NAME && subject && subject->type == TEP_PRINT_FIELD &&
		    !strcmp(subject->field.name, value->text))
			return at->symbol.symbols;
	}
	return NULL;
}

/* Many print formats are beyond the library. Those only name values, so the fields will do. */
static struct tep_event *parse_format(struct tep_handle *parser, const char *format)
{
	const char *printing = strstr(format, "print fmt:");
	auto_free char *fields = NULL;
	struct tep_event *event;

	if (!tep_parse_format(parser, &event, format, strlen(format), ""))
		return event;
	if (printing)
		fields = text_format("%.*sprint fmt: \"\"\n", (int)(printing - format), format);
	return fields && !tep_parse_format(parser, &event, fields, strlen(fields), "") ? event
										       : NULL;
}

int tracepoint_plan(const struct probe_request *request, size_t index, const char *format,
		    struct planned_tracepoint *planned, struct error *err)
{
	auto_cleanup(description_free) struct description description = {
		.callee = { .label = tracepoint_name(request), .is_tracepoint = true },
	};
	auto_cleanup(query_free) struct query query = { 0 };
	const struct query *only = &query;
	struct tep_event *event = NULL;
	int status = parse_request(request, index, &query, err);

	if (status)
		return status;
	tep_set_loglevel(TEP_LOG_NONE);
	planned->parser = tep_alloc();
	if (!planned->parser)
		return fail_no_memory(err);
	tep_set_long_size(planned->parser, sizeof(long));
	event = parse_format(planned->parser, format);
	if (!event)
		return fail(err, -EBADMSG,
			    "libtraceevent cannot parse the format of %s; try a newer one",
			    description.callee.label);
	planned->id = event->id;
	planned->value_names = names_of(event, expression_root(&query.columns[0].expression));
	if (describe(&description, event))
		return fail_no_memory(err);
	return sampling_compile(&(query_list){ .items = &only, .count = 1 }, &description.callee,
				&planned->compiled, err);
}

void tracepoint_free(struct planned_tracepoint *planned)
{
	compiled_free(&planned->compiled);
	if (planned->parser)
		tep_free(planned->parser);
}

const char *tracepoint_value_name(const struct planned_tracepoint *planned, int64_t value)
{
	int64_t named;

	for (const struct tep_print_flag_sym *at = planned->value_names; at; at = at->next)
		if (value_of(at, &named) && named == value)
			return at->str;
	return NULL;
}
