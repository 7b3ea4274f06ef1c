// SPDX-License-Identifier: MIT
#include "record/rows/programs.h"

#include <string.h>

bool programs_are_needed(const struct record_options *options)
{
	for (size_t i = 0; i < options->request_count; i++) {
		const struct probe_request *request = &options->requests[i];

		if (request->kind != REQUEST_FUNCTION || request->argument_count || request->where)
			return true;
	}
	return options->tracepoint_count;
}

void programs_add_column(struct function_shape *shape, const struct column *column)
{
	shape->names[shape->column_count] = column->name;
	shape->kinds[shape->column_count++] = column->type == COLUMN_STRING ? SAMPLE_KIND_STRING
					      : column->type == COLUMN_SIGNED
						      ? SAMPLE_KIND_SIGNED
						      : SAMPLE_KIND_UNSIGNED;
}

static int shape_function(struct session *session, size_t function, const struct sampling *sampling)
{
	struct function_shape shape = { .where = sampling->where };

	shape.kind = sampling->is_step	  ? KIND_STEP
		     : sampling->is_cycle ? KIND_CYCLE
					  : KIND_FUNCTION;
	vec_for_each(column, &sampling->columns)
		programs_add_column(&shape, column);
	for (; shape.counter_count < session->options->counter_count; shape.counter_count++) {
		shape.names[shape.column_count] =
			session->options->counters[shape.counter_count].name;
		shape.kinds[shape.column_count++] = SAMPLE_KIND_UNSIGNED;
	}
	session->functions.items[function].column_count = shape.column_count;
	return recording_shape_function(session->recording, recorded_index(session, function),
					&shape);
}

static bool same_operations(const struct operation *a, const struct operation *b, size_t count)
{
	return !count || !memcmp(a, b, count * sizeof(*a));
}

/* The matches of a glob come in a row, and mostly have the same operations. */
static bool repeats_last(const struct session *session, const struct sampling *sampling)
{
	const struct sampling *last = session->last_sampling;

	return last && last->at_entry.count == sampling->at_entry.count &&
	       last->at_return.count == sampling->at_return.count &&
	       same_operations(last->at_entry.items, sampling->at_entry.items,
			       last->at_entry.count) &&
	       same_operations(last->at_return.items, sampling->at_return.items,
			       last->at_return.count);
}

static int store_operations(struct session *session, const struct sampling *sampling)
{
	size_t first = session->operations_stored;
	int status;

	if (repeats_last(session, sampling))
		return 0;
	status = tables_store_operations(session->tracer, first, sampling->at_entry.items,
					 sampling->at_entry.count);
	if (!status)
		status = tables_store_operations(session->tracer, first + sampling->at_entry.count,
						 sampling->at_return.items,
						 sampling->at_return.count);
	if (status)
		return status;
	session->operations_stored += sampling->at_entry.count + sampling->at_return.count;
	session->last_sampling = sampling;
	return 0;
}

static void note_return_marks(const struct session *session, const struct sampling *sampling,
			      struct function_program *program)
{
	vec_for_each(mark, &sampling->marks) {
		if (!mark->is_at_return)
			continue;
		/* Of several marks, any may have been due. */
		program->mark_guard = program->misses_mark_if ? 0 : mark->guard;
		program->misses_mark_if |= CALL_ENDED_AT_TAIL_JUMP;
		/* A call that raised began nothing, but may have ended a span or a stay. */
		if (session->options->requests[mark->request].kind != REQUEST_SPAN_BEGIN)
			program->misses_mark_if |= CALL_RAISED;
	}
}

int programs_install(struct session *session, size_t function, struct error *err)
{
	const struct sampling *sampling = &plan_function(session->plan, function)->sampling;
	struct function_program program = {
		.entry_count = sampling->at_entry.count,
		.return_count = sampling->at_return.count,
		.column_count = sampling->columns.count,
		.is_step = sampling->is_step,
		.is_cycle = sampling->is_cycle,
	};
	bool has_operations = program.entry_count || program.return_count;
	size_t counters = session->options->counter_count;

	if (sampling->columns.count + counters > MAX_COLUMNS)
		return fail(err, -E2BIG,
			    "%s would have over %d columns of -a and --counter; leave some out",
			    plan_function(session->plan, function)->label, MAX_COLUMNS);
	if ((has_operations || counters) && shape_function(session, function, sampling))
		return fail_no_memory(err);
	if (!has_operations)
		return 0;
	if (store_operations(session, sampling))
		return fail(
			err, -E2BIG,
			"the expressions come to more than %d operations; apply them to fewer functions",
			MAX_STORED_OPERATIONS);
	note_return_marks(session, sampling, &program);
	session->functions.items[function].misses_mark_if = program.misses_mark_if;
	program.first = session->operations_stored - program.entry_count - program.return_count;
	return tables_set_program(session->tracer, function, &program) ? fail_no_memory(err) : 0;
}
