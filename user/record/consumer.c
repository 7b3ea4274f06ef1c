// SPDX-License-Identifier: MIT
#include "record/consumer.h"

#include <string.h>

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

void consumer_add(struct session *session, const struct record *record)
{
	const struct row row = {
		.tid = record->tid,
		.iteration = NO_ITERATION,
		.start_ns = (int64_t)record->start_ns,
		.end_ns = (int64_t)record->end_ns,
		.start_cpu_ns = (int64_t)record->start_cpu_ns,
		.end_cpu_ns = (int64_t)record->end_cpu_ns,
		.raised = (record->flags & CALL_RAISED) != 0,
		.pid = record->pid,
		.depth = record->depth,
		.runqueue_ns = (int64_t)record->runqueue_ns,
		.blocked_ns = (int64_t)record->blocked_ns,
		.return_value = (int64_t)record->return_value,
		.flags = record->flags & ~CALL_RAISED,
	};

	recording_add_row(session->recording, record->function, &row);
	session->rows++;
	if (row.end_ns > session->latest_ns)
		session->latest_ns = row.end_ns;
}

static void consume(void *context, const struct record *record)
{
	struct record cleared;

	if (record->kind == RECORD_THREAD_NAME) {
		consumer_name_thread(context, (pid_t)record->tid, record->name);
		return;
	}
	if (!(record->flags & CALL_CPU_UNKNOWN)) {
		consumer_add(context, record);
		return;
	}
	/* The differences of two threads' clocks mean nothing. */
	cleared = *record;
	cleared.end_cpu_ns = record->start_cpu_ns;
	cleared.runqueue_ns = 0;
	cleared.blocked_ns = 0;
	consumer_add(context, &cleared);
}

void consumer_drain(struct session *session, uint64_t until_ns)
{
	buffers_drain(tracer_buffers(session->tracer), until_ns, consume, session);
}
