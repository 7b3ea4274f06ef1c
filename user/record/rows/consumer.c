// SPDX-License-Identifier: MIT
#include "record/rows/consumer.h"

#include <string.h>

#include "capture/recording.h"
#include "record/rows/spans.h"
#include "record/session/values.h"

#define ROW_FLAGS \
	(ROW_END_IS_UPPER_BOUND | ROW_ENDED_AT_TAIL_JUMP | ROW_PAIRING_UNCERTAIN | ROW_CPU_UNKNOWN)

_Static_assert((int)CALL_END_IS_UPPER_BOUND == ROW_END_IS_UPPER_BOUND &&
		       (int)CALL_ENDED_AT_TAIL_JUMP == ROW_ENDED_AT_TAIL_JUMP &&
		       (int)CALL_PAIRING_UNCERTAIN == ROW_PAIRING_UNCERTAIN &&
		       (int)CALL_CPU_UNKNOWN == ROW_CPU_UNKNOWN,
	       "flags pass into rows as they are");

#define NO_ITERATION (-1)

void consumer_name_thread(struct session *session, pid_t tid, const char name[TASK_NAME_BYTES])
{
	char terminated[TASK_NAME_BYTES + 1] = { 0 };

	memcpy(terminated, name, TASK_NAME_BYTES);
	recording_name_thread(session->recording, tid, terminated);
}

/* A record has only the low bits, and is never 2^32 iterations behind the count. */
static int64_t iteration_of(const struct session *session, const struct record_head *head)
{
	uint64_t count;

	if (!(head->flags & CALL_IN_ITERATION))
		return NO_ITERATION;
	count = tracer_controls(session->tracer)->iterations;
	return (int64_t)(count - (uint32_t)(count - head->iteration));
}

static inline struct row row_of(const struct session *session, const struct call_record *record)
{
	struct row row = {
		.tid = record->head.tid,
		.iteration = iteration_of(session, &record->head),
		.start_ns = (int64_t)record->start_ns,
		.end_ns = (int64_t)record->head.end_ns,
		.start_cpu_ns = (int64_t)record->start_cpu_ns,
		.end_cpu_ns = (int64_t)record->end_cpu_ns,
		.raised = (record->head.flags & CALL_RAISED) != 0,
		.pid = record->head.pid,
		.depth = record->head.depth,
		.runqueue_ns = (int64_t)record->runqueue_ns,
		.blocked_ns = (int64_t)record->blocked_ns,
		.return_value = (int64_t)record->return_value,
		.flags = record->head.flags & ROW_FLAGS,
	};

	/* The differences of two threads' clocks mean nothing. */
	if (row.flags & ROW_CPU_UNKNOWN) {
		row.end_cpu_ns = row.start_cpu_ns;
		row.runqueue_ns = 0;
		row.blocked_ns = 0;
	}
	return row;
}

static void add_row(struct session *session, const struct call_record *record,
		    const struct values *values)
{
	size_t function = recorded_index(session, record->head.function);
	struct row row = row_of(session, record);
	enum exit_trap trap = (record->head.flags >> CALL_TRAP_SHIFT) % EXIT_TRAP_COUNT;

	session->functions.items[record->head.function].rows_by_trap[trap]++;
	if (values) {
		row.flags |= values_unread_flags(values);
		recording_add_sampled_row(session->recording, function, &row, values->items);
	} else {
		recording_add_row(session->recording, function, &row);
	}
	if (session->hooks.take_row)
		session->hooks.take_row(session, function, &row);
	session_note_if_slow(session, function, &row);
	session->rows++;
	session_note_time(session, row.end_ns);
}

void consumer_add(struct session *session, const struct call_record *record)
{
	size_t columns = session->functions.items[record->head.function].column_count;
	struct values none;

	if (columns)
		none = (struct values){ .count = columns, .unread = ~0U };
	add_row(session, record, columns ? &none : NULL);
}

/* A call whose samples were lost comes with its counters alone, which are its last columns. */
static void make_up_for_samples(const struct session *session, const struct record_head *head,
				struct values *values)
{
	size_t missing = session->functions.items[head->function].column_count - values->count;

	if (!missing || !values->count)
		return;
	memmove(values->items + missing, values->items, values->count * sizeof(values->items[0]));
	values->unread = values->unread << missing | ((1U << missing) - 1);
	values->count += missing;
}

static void consume_sampled(struct session *session, const struct sampled_record *record)
{
	const struct record_head *head = &record->call.head;
	struct values values;

	values_take(&session->staged_strings, record, &values);
	if (head->kind == RECORD_SAMPLED_CALL && session->options->counter_count)
		make_up_for_samples(session, head, &values);
	if (head->kind == RECORD_MARK &&
	    request_is_state(&session->options->requests[head->function]))
		session->hooks.take_state_mark(session, &record->call, &values);
	else if (head->kind == RECORD_MARK)
		spans_add_mark(session, &record->call, iteration_of(session, head), &values);
	else
		add_row(session, &record->call, values.count ? &values : NULL);
}

/* Under --branches=auto the programs are loaded before BTS is chosen instead. */
static void consume_branch(struct session *session, const struct record_head *head)
{
	if (session->hooks.take_branch)
		session->hooks.take_branch(session, head);
}

static void consume(void *context, const struct record_head *head)
{
	struct session *session = context;

	if (session->snapshot_is_due)
		session->hooks.take_snapshot(session, (int64_t)head->end_ns - 1);
	if (head->kind == RECORD_CALL)
		consumer_add(session, (const struct call_record *)head);
	else if (head->kind == RECORD_STRING)
		values_stage_string(&session->staged_strings, (const struct string_record *)head);
	else if (head->kind == RECORD_THREAD_NAME)
		consumer_name_thread(session, (pid_t)head->tid,
				     ((const struct name_record *)head)->name);
	else if (head->kind == RECORD_BRANCH || head->kind == RECORD_RETURN)
		consume_branch(session, head);
	else
		consume_sampled(session, (const struct sampled_record *)head);
}

void consumer_drain(struct session *session, uint64_t until_ns)
{
	buffers_drain(tracer_buffers(session->tracer), until_ns, consume, session);
}
