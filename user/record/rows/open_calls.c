// SPDX-License-Identifier: MIT
#include "record/rows/open_calls.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/log.h"
#include "record/governor/budget_pauses.h"
#include "record/rows/consumer.h"
#include "symbols/process.h"

#define SECOND_LOOK_NS (2 * NS_PER_MS)
#define TRAMPOLINE_BYTES 4096
/* Sweeping hides from a new call the frames around the swept ones, so it is a last resort. */
#define FRAMES_WORTH_SWEEPING 4096

/* An open call under either method. */
struct held_call {
	struct open_call call;
	uint32_t pid;
	uint32_t tid;
	uint64_t goroutine;
	uint64_t slot;
	uint64_t return_address;
	uint32_t flags_if_left;
	bool is_ignored; /* entered in a pause, and never counted */
	bool ends_with_callee;
	const struct thread_snapshot *thread; /* NULL if it has exited */
};

struct holdings {
	struct threads_snapshot snapshot;
	VEC(struct held_call) calls;
};

static void holdings_free(struct holdings *holdings)
{
	threads_snapshot_free(&holdings->snapshot);
	vec_free(&holdings->calls);
}

static struct held_call held_frame(const struct stored_frame *stored)
{
	const struct site_frame *frame = &stored->frame;

	return (struct held_call){
		.call = frame->call,
		.pid = stored->key.pid,
		.tid = frame->tid,
		.goroutine = stored->key.goroutine,
		.slot = stored->key.at.slot,
		.return_address = frame->return_address,
		.is_ignored = frame->is_ignored,
		.ends_with_callee = frame->state == FRAME_CONTINUED,
		.flags_if_left =
			(frame->state == FRAME_JUMPED ? CALL_ENDED_AT_TAIL_JUMP : CALL_RAISED) |
			(frame->uncertain ? CALL_PAIRING_UNCERTAIN : 0),
	};
}

static int hold_pending_returns(struct holdings *holdings, const struct thread_view *view)
{
	for (size_t i = 0; i < view->thread.pending_count; i++) {
		const struct pending_return *pending =
			&holdings->snapshot.pending.items[view->first_pending + i];
		const struct held_call held = {
			.call = pending->call,
			.pid = view->thread.pid,
			.tid = view->thread.tid,
			.slot = pending->slot,
			.return_address = view->thread.trampoline,
			.flags_if_left = CALL_RAISED,
			.thread = &view->thread,
		};

		if (vec_push(&holdings->calls, held))
			return -ENOMEM;
	}
	return 0;
}

/* Frames first, so that each thread's registers are newer than its frames. */
static int read_holdings(const struct session *session, struct holdings *holdings)
{
	auto_cleanup(intmap_free) struct intmap index_of_tid = { 0 };
	const struct threads_snapshot *snapshot = &holdings->snapshot;
	auto_vec frame_list frames = { 0 };
	int status = tables_list_frames(session->tracer, &frames);

	if (!status)
		status = tables_snapshot_threads(session->tracer, &holdings->snapshot);
	for (size_t i = 0; i < snapshot->threads.count && !status; i++) {
		status = intmap_put(&index_of_tid, snapshot->threads.items[i].thread.tid, i);
		if (!status)
			status = hold_pending_returns(holdings, &snapshot->threads.items[i]);
	}
	for (size_t i = 0; i < frames.count && !status; i++) {
		struct held_call held = held_frame(&frames.items[i]);
		uint64_t index;

		if (intmap_get(&index_of_tid, held.tid, &index))
			held.thread = &snapshot->threads.items[index].thread;
		if (!held.is_ignored)
			status = vec_push(&holdings->calls, held);
	}
	return status;
}

static uint64_t identity_of(const struct held_call *held)
{
	return held->call.start.wall_ns ^ (uint64_t)held->tid << 42;
}

static bool is_cut(const struct session *session, const struct held_call *held)
{
	return budget_has_cut(session, held->call.function, held->call.start.wall_ns);
}

static void count_loss(struct session *session, enum loss_cause cause)
{
	__atomic_fetch_add(&tracer_controls(session->tracer)->losses[cause], 1, __ATOMIC_RELAXED);
}

static bool on_signal_stack(const struct thread_snapshot *thread, uint64_t address)
{
	return address - thread->signal_stack < thread->signal_stack_bytes;
}

static bool thread_has_left(const struct held_call *held)
{
	const struct thread_snapshot *thread = held->thread;

	return !thread || (thread->stack_pointer > held->slot + sizeof(uint64_t) &&
			   !on_signal_stack(thread, thread->stack_pointer));
}

static bool slot_is_overwritten(const struct held_call *held)
{
	uint64_t stack_top = 0, value = 0;
	struct error ignored;
	int status = 0;

	if (held->goroutine)
		status = process_read_memory((pid_t)held->pid,
					     held->goroutine + GOROUTINE_STACK_TOP_OFFSET,
					     &stack_top, sizeof(stack_top), &ignored);
	if (!status)
		status = process_read_memory((pid_t)held->pid, stack_top + held->slot, &value,
					     sizeof(value), &ignored);
	if (status)
		return status == -ESRCH || status == -EFAULT;
	return value != held->return_address &&
	       !(held->thread && value == held->thread->trampoline);
}

static bool looks_abandoned(const struct session *session, const struct held_call *held)
{
	enum stack_use stacks = plan_stack_use(session->plan);

	if (!tables_have_process(session->tracer, (pid_t)held->pid))
		return true;
	if (held->goroutine)
		return slot_is_overwritten(held);
	/* In the trampoline, a thread is returning, and has written over the slot itself. */
	if (held->thread && held->thread->trampoline &&
	    held->thread->instruction_pointer - held->thread->trampoline < TRAMPOLINE_BYTES)
		return false;
	if (stacks == STACKS_PLAIN && thread_has_left(held))
		return true;
	return stacks != STACKS_COPIED && slot_is_overwritten(held);
}

/* `among` may be NULL, for all calls. */
static int look_for_abandoned(struct session *session, const struct intmap *among,
			      struct intmap *found)
{
	auto_cleanup(holdings_free) struct holdings holdings = { 0 };
	int status = read_holdings(session, &holdings);

	for (size_t i = 0; i < holdings.calls.count && !status; i++) {
		const struct held_call *held = &holdings.calls.items[i];

		if ((!among || intmap_get(among, identity_of(held), NULL)) &&
		    !is_cut(session, held) && looks_abandoned(session, held))
			status = intmap_put(found, identity_of(held), true);
		/* With many thousands to look at, the buffers must not fill meanwhile. */
		if (i % 256 == 0)
			consumer_drain(session, monotonic_ns());
	}
	return status;
}

/* A call caught in the instant of its entry or return can look abandoned once, but not twice. */
int open_calls_find_abandoned(struct session *session, struct intmap *abandoned)
{
	auto_cleanup(intmap_free) struct intmap suspects = { 0 };
	int status = look_for_abandoned(session, NULL, &suspects);

	if (status || !suspects.count)
		return status;
	sleep_ns(SECOND_LOOK_NS);
	return look_for_abandoned(session, &suspects, abandoned);
}

/* As the kernel side would have judged it. */
static void add_unless_filtered(struct session *session, const struct open_call *call,
				const struct call_record *record)
{
	struct traced_function *function = &session->functions.items[call->function];
	int64_t slower_than_ns = session->options->slower_than_ns;
	int64_t most_ns = (int64_t)(record->head.end_ns - record->start_ns);

	if (call->is_mark_due && (record->head.flags & function->misses_mark_if))
		count_loss(session, LOSS_MARK_WITHOUT_RETURN);
	if (call->is_filtered || (slower_than_ns && most_ns <= slower_than_ns))
		function->abandoned_calls_filtered++;
	else
		consumer_add(session, record);
}

static void add_abandoned(struct session *session, const struct held_call *held, int64_t end_ns)
{
	const struct traced_process *process = session_find_process(session, (pid_t)held->pid);
	struct call_record record = {
		.head = {
			.end_ns = end_ns,
			.pid = held->pid,
			.tid = held->tid,
			.function = held->call.function,
			.depth = held->call.depth,
			.iteration = held->call.iteration - 1,
			.flags = held->flags_if_left | CALL_END_IS_UPPER_BOUND | CALL_CPU_UNKNOWN |
				 (held->call.iteration ? CALL_IN_ITERATION : 0),
		},
		.start_ns = held->call.start.wall_ns,
		.start_cpu_ns = held->call.start.cpu_ns,
	};

	/* Its tail callee may have returned in a pause. */
	if (held->ends_with_callee && budget_has_paused(session))
		record.head.flags ^= CALL_RAISED | CALL_ENDED_AT_TAIL_JUMP;
	if (is_cut(session, held))
		count_loss(session, LOSS_CUT_BY_BUDGET);
	else if (process && record.start_ns < process->verdict.relinked_ns)
		count_loss(session, LOSS_PROBES_CHANGED);
	else
		add_unless_filtered(session, &held->call, &record);
}

static bool may_have_suspended_calls(const struct session *session)
{
	bool found = plan_stack_use(session->plan) != STACKS_PLAIN;

	for (size_t i = 0; i < session->functions.count && !found; i++)
		found = plan_function(session->plan, i)->on_goroutine;
	return found;
}

void open_calls_end_process(struct session *session, pid_t pid, int64_t end_ns)
{
	auto_vec frame_list frames = { 0 };

	if (!session->is_armed || !may_have_suspended_calls(session) ||
	    tables_list_frames(session->tracer, &frames))
		return;
	consumer_drain(session, end_ns);
	vec_for_each(stored, &frames) {
		struct held_call held = held_frame(stored);

		if ((pid_t)held.pid == pid && (int64_t)held.call.start.wall_ns <= end_ns &&
		    tables_remove_frame(session->tracer, &stored->key, &stored->frame) &&
		    !held.is_ignored)
			add_abandoned(session, &held, end_ns);
	}
}

static bool forget_frame(struct session *session, const struct frame_key *key)
{
	struct site_frame frame;

	if (!tables_remove_frame(session->tracer, key, &frame))
		return false;
	tables_forget_samples(session->tracer, frame.call.samples_id);
	if (!frame.is_ignored)
		count_loss(session, LOSS_CUT_BY_BUDGET);
	return true;
}

/* Those under the newest in a slot, such as its tail callers, can only be found through it. */
static size_t forget_with_those_below(struct session *session, const struct stored_frame *stored)
{
	struct frame_key key = stored->key;
	size_t forgotten = forget_frame(session, &key);

	if (forgotten && !key.level)
		for (key.level = stored->frame.levels_below; key.level; key.level--)
			forgotten += forget_frame(session, &key);
	return forgotten;
}

void open_calls_sweep_cut(struct session *session)
{
	auto_vec frame_list frames = { 0 };
	size_t forgotten = 0;

	if (!may_have_suspended_calls(session) || tables_list_frames(session->tracer, &frames) ||
	    frames.count < FRAMES_WORTH_SWEEPING)
		return;
	/* While its probes are out, no new call can have taken a frame's place. */
	vec_for_each(stored, &frames)
		if (budget_has_cut(session, stored->frame.call.function, INT64_MAX))
			forgotten += forget_with_those_below(session, stored);
	if (forgotten)
		log_debug("forgot %zu suspended calls that a pause cut", forgotten);
}

int open_calls_add(struct session *session, const struct call_start *call)
{
	const struct row row = {
		.tid = call->tid,
		.pid = call->pid,
		.depth = call->depth,
		.start_ns = call->start_ns,
	};

	session->functions.items[call->function].open_calls++;
	session_note_time(session, row.start_ns);
	return recording_add_open_call(session->recording, recorded_index(session, call->function),
				       &row);
}

static struct call_start start_of(const struct session *session, const struct held_call *held)
{
	return (struct call_start){
		.start_ns = (int64_t)held->call.start.wall_ns,
		.function = held->call.function,
		.pid = held->pid,
		.tid = held->tid,
		.depth = held->call.depth,
		.is_cut = is_cut(session, held),
	};
}

int open_calls_list(struct session *session, call_start_list *calls)
{
	auto_cleanup(holdings_free) struct holdings holdings = { 0 };
	int status = read_holdings(session, &holdings);

	for (size_t i = 0; i < holdings.calls.count && !status; i++)
		status = vec_push(calls, start_of(session, &holdings.calls.items[i]));
	return status;
}

int open_calls_settle(struct session *session, const struct intmap *abandoned)
{
	auto_cleanup(holdings_free) struct holdings holdings = { 0 };
	int status = read_holdings(session, &holdings);

	/* Calibration has left uprof's own thread among them. */
	vec_for_each(view, &holdings.snapshot.threads)
		if ((pid_t)view->thread.pid != getpid())
			consumer_name_thread(session, (pid_t)view->thread.tid, view->thread.name);
	for (size_t i = 0; i < holdings.calls.count && !status; i++) {
		const struct held_call *held = &holdings.calls.items[i];
		const struct call_start start = start_of(session, held);

		if (start.is_cut || intmap_get(abandoned, identity_of(held), NULL))
			add_abandoned(session, held, session->finished_ns);
		else
			status = open_calls_add(session, &start);
	}
	return status;
}
