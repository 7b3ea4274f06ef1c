// SPDX-License-Identifier: MIT
#include "record/snapshots/snapshot_books.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/sorted.h"
#include "record/processes/processes.h"
#include "record/rows/books.h"

struct waiting_calls {
	struct snapshot_books *books;
	int status;
};

static void collect_waiting(void *context, const struct record_head *head)
{
	const struct call_record *record = (const struct call_record *)head;
	struct waiting_calls *waiting = context;

	if ((head->kind != RECORD_CALL && head->kind != RECORD_SAMPLED_CALL) || waiting->status ||
	    (int64_t)record->start_ns > waiting->books->counted_ns)
		return;
	waiting->status = vec_push(&waiting->books->unconsumed,
				   (struct call_start){ .start_ns = (int64_t)record->start_ns,
							.function = head->function,
							.pid = head->pid,
							.tid = head->tid,
							.depth = head->depth });
}

/* In this order, a call that ends meanwhile is found twice rather than never. */
int snapshot_books_read(struct session *session, int64_t moment_ns, struct snapshot_books *books)
{
	size_t count = session->functions.count;
	struct waiting_calls waiting = { .books = books };

	books->moment_ns = moment_ns;
	books->counts = calloc(count + 1, sizeof(*books->counts));
	if (!books->counts)
		return -ENOMEM;
	waiting.status = tables_read_counts(session->tracer, books->counts, count);
	books->controls = *tracer_controls(session->tracer);
	books->counted_ns = monotonic_ns();
	waiting.status = waiting.status ?: open_calls_list(session, &books->unconsumed);
	buffers_peek(tracer_buffers(session->tracer), collect_waiting, &waiting);
	return waiting.status;
}

void snapshot_books_free(struct snapshot_books *books)
{
	free(books->counts);
	vec_free(&books->unconsumed);
}

/* The thread is left out, as a coroutine may end on another than it began on. */
static int compare_calls(const void *a, const void *b)
{
	const struct call_start *left = a, *right = b;

	if (left->start_ns != right->start_ns)
		return left->start_ns < right->start_ns ? -1 : 1;
	if (left->function != right->function)
		return left->function < right->function ? -1 : 1;
	return THREE_WAY(left->pid, right->pid);
}

/* Lists the calls that were open at the moment, and takes those begun later out of the counts. */
static int place_unconsumed(struct session *session, struct snapshot_books *books)
{
	call_start_list *calls = &books->unconsumed;
	int status = 0;

	vec_sort(calls, compare_calls);
	for (size_t i = 0; i < calls->count && !status; i++) {
		const struct call_start *call = &calls->items[i];

		if (call->function >= session->functions.count ||
		    call->start_ns > books->counted_ns || (i && !compare_calls(call, call - 1)))
			continue;
		if (call->is_cut)
			tracer_controls(session->tracer)->losses[LOSS_CUT_BY_BUDGET]++;
		else if (call->start_ns <= books->moment_ns)
			status = open_calls_add(session, call);
		else if (books->counts[call->function].entered)
			books->counts[call->function].entered--;
	}
	return status;
}

/* Counters that are read while they move are off by the calls under way, which are not lost. */
static void settle_entries(const struct session *session, struct call_counts *counts)
{
	uint64_t losses_left = books_calls_lost(session);

	for (size_t i = 0; i < session->functions.count; i++) {
		uint64_t accounted = books_calls_accounted(session, i, &counts[i]);
		uint64_t lost = MIN(MAX(counts[i].entered, accounted) - accounted, losses_left);

		counts[i].entered = accounted + lost;
		losses_left -= lost;
	}
}

int snapshot_books_apply(struct session *session, struct snapshot_books *books)
{
	int status = tracer_freeze_controls(session->tracer, &books->controls)
			     ?: place_unconsumed(session, books);

	if (status)
		return status;
	settle_entries(session, books->counts);
	vec_for_each(process, &session->processes) {
		(*process)->has_dead_probes = false;
		process_regain_sight(session, *process, books->moment_ns);
	}
	session->is_snapshot = true;
	session->snapshot_counts = books->counts;
	session->finished_ns = books->moment_ns;
	session->stop_signal = 0;
	return 0;
}
