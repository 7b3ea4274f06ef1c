// SPDX-License-Identifier: MIT
#include "plan/sampling.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "plan/compiler.h"

struct layout {
	struct compiler compiler;
	struct compiled *compiled;
	const query_list *queries;
	operation_list at_entry;
	operation_list at_return;
	struct {
		const struct query *query;
		const struct named_expression *column;
	} columns[MAX_COLUMNS];
	size_t column_count;
};

static void layout_free(struct layout *layout)
{
	compiler_free(&layout->compiler);
	vec_free(&layout->at_entry);
	vec_free(&layout->at_return);
}

static int merge_column(struct layout *layout, const struct query *query,
			const struct named_expression *column)
{
	const char *label = layout->compiler.callee->label, *source = column->expression.source;
	struct error *err = layout->compiler.err;

	layout->compiled->culprit = query;
	for (size_t i = 0; i < layout->column_count; i++) {
		const struct named_expression *earlier = layout->columns[i].column;

		if (strcmp(earlier->name, column->name) != 0)
			continue;
		if (same_expression(&earlier->expression, &column->expression))
			return 0;
		return fail_at(err, source, 0, "%s already has the column %s; rename one", label,
			       earlier->expression.source);
	}
	if (layout->column_count == MAX_COLUMNS)
		return fail_at(err, source, 0, "%s would have over %d columns; drop some", label,
			       MAX_COLUMNS);
	layout->columns[layout->column_count].query = query;
	layout->columns[layout->column_count++].column = column;
	return 0;
}

static int merge_columns(struct layout *layout)
{
	int status = 0;

	vec_for_each(query, layout->queries)
		for (size_t i = 0; i < (*query)->column_count && !status; i++)
			if (!query_makes_marks(*query))
				status = merge_column(layout, *query, &(*query)->columns[i]);
	compiler_take_slots(&layout->compiler, layout->column_count);
	return status;
}

static operation_list *list_at(struct layout *layout, bool at_return)
{
	return at_return ? &layout->at_return : &layout->at_entry;
}

static void add_operation(struct layout *layout, bool at_return, struct operation operation)
{
	emit_to(&layout->compiler, list_at(layout, at_return), operation);
}

static int add_statement(struct layout *layout, const struct expression *expression,
			 struct operation ending, enum column_type *type)
{
	return compile_statement(&layout->compiler, expression, ending,
				 list_at(layout, expression->at_return), type);
}

/* Outside any OP_SKIP_UNLESS, since later expressions share what is saved. */
static void add_saves(struct layout *layout)
{
	emit_all(&layout->compiler, &layout->at_entry, &layout->compiler.saves);
	layout->compiler.saves.count = 0;
}

static int check_limits(struct layout *layout)
{
	const struct compiler *compiler = &layout->compiler;
	const struct expression *last = compiler->expression;

	if (compiler->out_of_memory)
		return fail_no_memory(compiler->err);
	if (compiler->slots_used + compiler->scratch_slots > MAX_SLOTS)
		error_set(compiler->err,
			  "%s would keep over %d values for each call; drop some columns, keys or "
			  "uses of arguments at the return",
			  compiler->callee->label, MAX_SLOTS);
	else if (layout->at_entry.count + compiler->saves.count > MAX_OPERATIONS ||
		 layout->at_return.count > MAX_OPERATIONS)
		error_set(
			compiler->err,
			"the expressions of %s take over %d operations; shorten them (a byte of a "
			"literal takes 5)",
			compiler->callee->label, MAX_OPERATIONS);
	else
		return 0;
	if (last)
		error_point_at(compiler->err, last->source, last->start);
	return -EINVAL;
}

static const struct expression *mark_value(const struct query *query, size_t index)
{
	if (index < query->key_parts)
		return &query->key[index];
	return &query->columns[index - query->key_parts].expression;
}

static bool marks_at_return(const struct query *query)
{
	bool at_return = query->where.at_return;

	for (size_t i = 0; i < query->key_parts + query->column_count; i++)
		at_return |= mark_value(query, i)->at_return;
	return at_return;
}

/* Tests the condition at the time that it asks for, and acts on it when the mark is made. */
static int add_mark_condition(struct layout *layout, const struct query *query, struct mark *mark)
{
	bool at_return = mark->is_at_return;
	struct operation skip = { .code = OP_SKIP_UNLESS }, store = { .code = OP_STORE };
	int status;

	if (query->where.at_return == at_return)
		return add_statement(layout, &query->where, skip, NULL);
	store.slot = compiler_take_slots(&layout->compiler, 1);
	mark->guard = store.slot + 1;
	status = add_statement(layout, &query->where, store, NULL);
	add_operation(layout, at_return, (struct operation){ OP_SLOT, .slot = store.slot });
	add_operation(layout, at_return, skip);
	return status;
}

static int add_mark_values(struct layout *layout, const struct query *query, struct mark *mark,
			   uint8_t first_slot)
{
	for (size_t i = 0; i < query->key_parts + query->column_count; i++) {
		struct operation store = { OP_STORE, .slot = first_slot + i };
		struct column column = { 0 };
		int status = add_statement(layout, mark_value(query, i), store, &column.type);

		if (status)
			return status;
		if (i < query->key_parts) {
			mark->key_types[i] = column.type;
			continue;
		}
		column.name = strdup(query->columns[i - query->key_parts].name);
		if (!column.name || vec_push(&mark->columns, column)) {
			free(column.name);
			return fail_no_memory(layout->compiler.err);
		}
	}
	return 0;
}

static int add_mark(struct layout *layout, const struct query *query)
{
	struct sampling *sampling = &layout->compiled->sampling;
	struct operation report = { OP_MARK, .number = query->key_parts + query->column_count,
				    .value = (int64_t)query->index };
	bool at_return = marks_at_return(query);
	operation_list *list = list_at(layout, at_return);
	struct mark *mark;
	size_t guarded;
	int status = 0;

	if (vec_push(&sampling->marks, (struct mark){ .request = query->index,
						      .is_at_return = at_return,
						      .key_parts = query->key_parts }))
		return fail_no_memory(layout->compiler.err);
	mark = &sampling->marks.items[sampling->marks.count - 1];
	report.slot = compiler_take_slots(&layout->compiler, report.number);
	if (query->request->where)
		status = add_mark_condition(layout, query, mark);
	guarded = list->count;
	status = status ?: add_mark_values(layout, query, mark, report.slot);
	add_operation(layout, at_return, report);
	status = status ?: check_limits(layout);
	if (!status && query->request->where)
		list->items[guarded - 1].value = (int64_t)(list->count - guarded);
	return status;
}

static int add_filter(struct layout *layout, const struct query *query)
{
	struct sampling *sampling = &layout->compiled->sampling;
	const char *text = query->request->where;
	auto_free char *earlier = sampling->where;

	sampling->where = earlier ? text_format("(%s) && (%s)", earlier, text) : strdup(text);
	if (!sampling->where)
		return fail_no_memory(layout->compiler.err);
	return add_statement(layout, &query->where, (struct operation){ .code = OP_KEEP_IF }, NULL)
		       ?: check_limits(layout);
}

static int add_column(struct layout *layout, size_t slot)
{
	const struct named_expression *wanted = layout->columns[slot].column;
	struct column column = { 0 };
	int status = add_statement(layout, &wanted->expression,
				   (struct operation){ OP_STORE, .slot = slot }, &column.type);

	layout->compiled->culprit = layout->columns[slot].query;
	if (status)
		return status;
	column.name = strdup(wanted->name);
	if (!column.name || vec_push(&layout->compiled->sampling.columns, column)) {
		free(column.name);
		return fail_no_memory(layout->compiler.err);
	}
	return check_limits(layout);
}

static int add_iteration(struct layout *layout, const struct query *query)
{
	struct sampling *sampling = &layout->compiled->sampling;
	bool is_step = query->request->kind == REQUEST_STEP;
	bool *is_wanted = is_step ? &sampling->is_step : &sampling->is_cycle;

	if (!*is_wanted)
		add_operation(layout, false,
			      (struct operation){ .code = is_step ? OP_STEP : OP_CYCLE });
	*is_wanted = true;
	if (sampling->is_step && sampling->is_cycle)
		return fail(layout->compiler.err, -EINVAL,
			    "%s is both a --step and a --cycle; choose one",
			    layout->compiler.callee->label);
	return check_limits(layout);
}

static bool has_filter(const struct query *query)
{
	return !query_makes_marks(query) && query->request->where;
}

static bool opens_iterations(const struct query *query)
{
	return query->request->kind == REQUEST_STEP || query->request->kind == REQUEST_CYCLE;
}

static int add_each(struct layout *layout, bool (*applies)(const struct query *),
		    int (*add)(struct layout *, const struct query *))
{
	vec_for_each(query, layout->queries) {
		int status = applies(*query) ? add(layout, *query) : 0;

		if (status) {
			layout->compiled->culprit = *query;
			return status;
		}
	}
	return 0;
}

/* A filter must hide no mark, and spares the calls that it drops all that follows it. */
static int lay_out(struct layout *layout)
{
	int status = merge_columns(layout) ?: add_each(layout, query_makes_marks, add_mark);

	add_saves(layout);
	status = status ?: add_each(layout, has_filter, add_filter);
	for (size_t i = 0; i < layout->column_count && !status; i++)
		status = add_column(layout, i);
	add_saves(layout);
	return status ?: add_each(layout, opens_iterations, add_iteration);
}

static int add_warnings(const struct compiler *compiler, struct compiled *compiled)
{
	if (compiler->compares_raw_with_negative &&
	    vec_push(&compiled->warnings,
		     "an expression tests the sign of all 64 bits of an untyped value; put i32() "
		     "around it if it is an int, or i64() if it is a long"))
		return -ENOMEM;
	if (compiler->loads_at_return && compiler->saved.count &&
	    compiler->callee->convention == CONVENTION_GO)
		return vec_push(
			&compiled->warnings,
			"Go may move a stack during a call, so what an argument points to is "
			"right at the return only if it is on the heap");
	return 0;
}

int sampling_compile(const query_list *queries, const struct callee *callee,
		     struct compiled *compiled, struct error *err)
{
	auto_cleanup(layout_free) struct layout layout = {
		.compiler = { .callee = callee, .err = err },
		.compiled = compiled,
		.queries = queries,
	};
	struct sampling *sampling = &compiled->sampling;
	int status = lay_out(&layout);

	if (status)
		return status;
	vec_for_each(operation, &layout.at_entry)
		status = status ?: vec_push(&sampling->at_entry, *operation);
	vec_for_each(operation, &layout.at_return)
		status = status ?: vec_push(&sampling->at_return, *operation);
	if (status || layout.compiler.out_of_memory || add_warnings(&layout.compiler, compiled))
		return fail_no_memory(err);
	return 0;
}

void sampling_free(struct sampling *sampling)
{
	vec_for_each(mark, &sampling->marks) {
		vec_for_each(column, &mark->columns)
			free(column->name);
		vec_free(&mark->columns);
	}
	vec_for_each(column, &sampling->columns)
		free(column->name);
	vec_free(&sampling->marks);
	vec_free(&sampling->columns);
	vec_free(&sampling->at_entry);
	vec_free(&sampling->at_return);
	free(sampling->where);
	*sampling = (struct sampling){ 0 };
}

void compiled_free(struct compiled *compiled)
{
	sampling_free(&compiled->sampling);
	vec_free(&compiled->warnings);
}

register_set sampling_registers(const struct sampling *sampling)
{
	register_set registers = 0;

	vec_for_each(operation, &sampling->at_entry)
		if (operation->code == OP_REGISTER || operation->code == OP_STORE_REGISTER)
			registers |= REGISTER_BIT(operation->number);
	return registers;
}

bool sampling_reads_memory(const struct sampling *sampling)
{
	vec_for_each(operation, &sampling->at_entry)
		if (operation->code == OP_LOAD || operation->code == OP_STORE_STRING)
			return true;
	return false;
}
