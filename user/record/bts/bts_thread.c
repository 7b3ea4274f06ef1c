// SPDX-License-Identifier: MIT
#include "record/bts/bts_thread.h"

#include <sys/param.h>

#include "base/clock.h"

#define AREA_BYTES_FOR_A_WAITING_CALL 128
#define MIN_WAITING_CALLS 4096
#define NEW_THREAD "new thread"

static bool locate(void *context, uint64_t address, struct code_point *point)
{
	struct bts_process *process = context;
	struct code_place place =
		address_space_find(process->space, process->steps.time_ns, address);

	*point = branches_mapped_point(process->session, process->pid, &place, address);
	return place.kind != PLACE_UPROBES;
}

struct bts_process *bts_process_create(struct session *session, const struct bts_probes *probes,
				       pid_t pid)
{
	struct bts_process *process = malloc(sizeof(*process));

	if (!process)
		return NULL;
	*process = (struct bts_process){
		.session = session,
		.pid = pid,
		.steps = { branches_edges(session), probes, locate, .context = process },
	};
	if (!bts_steps_init(&process->steps))
		return process;
	free(process);
	return NULL;
}

void bts_process_free(struct bts_process *process)
{
	bts_steps_free(&process->steps);
	free(process);
}

struct bts_thread *bts_thread_create(struct bts_process *process, pid_t tid, int64_t since_ns)
{
	struct bts_thread *thread = malloc(sizeof(*thread));

	if (!thread)
		return NULL;
	*thread = (struct bts_thread){
		.process = process,
		.tid = tid,
		.event.fd = -1,
		.matcher = { process->steps.edges, tid, .most_waiting = MIN_WAITING_CALLS },
		.blind_since_ns = since_ns,
		.blind_cause = NEW_THREAD,
	};
	bts_matcher_trace_from(&thread->matcher, INT64_MAX);
	return thread;
}

void bts_thread_free(struct bts_thread *thread)
{
	bts_close(&thread->event);
	bts_cutter_free(&thread->cutter);
	bts_matcher_free(&thread->matcher);
	free(thread);
}

static void go_blind(struct bts_thread *thread, int64_t since_ns, const char *cause)
{
	if (thread->blind_cause)
		return;
	thread->blind_since_ns = since_ns;
	thread->blind_cause = cause;
}

static void regain_sight(struct bts_thread *thread, int64_t now_ns)
{
	const struct session *session = thread->process->session;
	int64_t since_ns = MAX(thread->blind_since_ns, session->started_ns);
	int64_t until_ns = session->finished_ns ? MIN(now_ns, session->finished_ns) : now_ns;

	if (thread->blind_cause && session->is_armed && since_ns < until_ns)
		edges_note_gap(thread->matcher.edges, thread->tid, since_ns, until_ns,
			       thread->blind_cause);
	thread->blind_cause = NULL;
}

static const char *cause_of(int status)
{
	if (status == -EBUSY)
		return "BTS is busy";
	return status == -EPERM || status == -ENOMEM ? "no memory for a buffer" : "BTS was refused";
}

int bts_thread_trace(struct bts_thread *thread, uint32_t type, size_t area_bytes, struct error *err)
{
	int status;

	while ((status = bts_open(&thread->event, type, thread->tid, area_bytes, err))) {
		area_bytes /= 2;
		if ((status == -EPERM || status == -ENOMEM) && area_bytes >= BTS_MIN_AREA_BYTES)
			continue;
		/* One that has ended hid nothing, unless a row of it comes. */
		thread->blind_cause = status == -ESRCH ? NULL : cause_of(status);
		return status;
	}
	thread->matcher.most_waiting =
		MAX(area_bytes / AREA_BYTES_FOR_A_WAITING_CALL, MIN_WAITING_CALLS);
	thread->read_until_ns = monotonic_ns();
	thread->space_id = 0;
	bts_matcher_trace_from(&thread->matcher, thread->read_until_ns);
	bts_enable(&thread->event);
	regain_sight(thread, monotonic_ns());
	return 0;
}

void bts_thread_take_row(struct bts_thread *thread, size_t function, const struct row *row)
{
	if (!thread->event.area)
		go_blind(thread, row->start_ns, NEW_THREAD);
	bts_matcher_add_row(&thread->matcher, function, row);
}

static uint64_t space_id_at(const struct bts_process *process, int64_t time_ns)
{
	const struct address_space *space =
		address_spaces_at(process->session->address_spaces, process->pid, time_ns);

	return space ? address_space_id(space) : 0;
}

/* Returns false if its records cannot be told from those of the program before an exec. */
static bool prepare_steps(struct bts_thread *thread, int64_t time_ns)
{
	struct bts_process *process = thread->process;
	uint64_t id_before = thread->space_id ?: space_id_at(process, thread->read_until_ns);

	process->space = address_spaces_at(process->session->address_spaces, process->pid, time_ns);
	if (!process->space)
		return false;
	thread->space_id = address_space_id(process->space);

	int64_t mapped_ns = address_space_mapped_ns(process->space, time_ns);

	if (process->space_id != thread->space_id || process->mapped_ns != mapped_ns)
		bts_steps_flush(&process->steps);
	process->space_id = thread->space_id;
	process->mapped_ns = mapped_ns;
	process->steps.time_ns = time_ns;
	return id_before == thread->space_id;
}

static void read_batch(struct bts_thread *thread, const struct bts_batch *batch,
		       int64_t rowless_until_ns)
{
	const struct session *session = thread->process->session;
	bool is_armed = !session->finished_ns || thread->read_until_ns < session->finished_ns;
	bool is_whole = prepare_steps(thread, batch->time_ns);
	enum trace_state state = TRACE_ENDS;
	const struct bts_record *records;
	size_t count;

	while ((count = bts_read(&thread->event, batch, &records)))
		if (is_whole && is_armed)
			bts_cutter_feed(&thread->cutter, &thread->process->steps, &thread->matcher,
					records, count);
	if (!is_whole) {
		edges_note_gap(thread->matcher.edges, thread->tid, thread->read_until_ns,
			       batch->time_ns, "exec");
		thread->has_execed = true;
	}
	if (!is_whole || batch->is_cut)
		bts_cutter_reset(&thread->cutter);
	else if (!session->finished_ns || batch->time_ns <= session->finished_ns)
		state = bts_cutter_is_in_call(&thread->cutter) ? TRACE_IN_CALL
							       : TRACE_OUTSIDE_CALLS;
	bts_matcher_settle(&thread->matcher, batch->time_ns, state, rowless_until_ns);
	if (thread->event.has_stopped)
		go_blind(thread, batch->time_ns, "its buffer was full; raise --aux-size");
	thread->read_until_ns = batch->time_ns;
}

void bts_thread_drain(struct bts_thread *thread, int64_t until_ns, int64_t rowless_until_ns)
{
	struct bts_event *event = &thread->event;
	int64_t read_before_ns = thread->read_until_ns;
	struct bts_batch batch;

	if (!event->area)
		return;
	while (bts_next_batch(event, until_ns, &batch))
		read_batch(thread, &batch, rowless_until_ns);
	bts_release(event);
	if (thread->has_ended)
		return;
	if (!event->has_stopped) {
		/* In case a kernel stops it in a way that we do not know. */
		if (thread->read_until_ns != read_before_ns)
			bts_enable(event);
		return;
	}
	bts_resume(event);
	bts_matcher_trace_from(&thread->matcher, event->resumed_ns);
	regain_sight(thread, monotonic_ns());
}

void bts_thread_finish(struct bts_thread *thread, int64_t now_ns, int64_t rowless_until_ns)
{
	bts_matcher_settle(&thread->matcher, thread->read_until_ns, TRACE_ENDS, rowless_until_ns);
	bts_matcher_trace_from(&thread->matcher, INT64_MAX);
	regain_sight(thread, now_ns);
}
