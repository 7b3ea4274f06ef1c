// SPDX-License-Identifier: MIT

/* Which threads have a BTS event, and how large its area is. */

#include "record/bts/bts_source.h"

#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/procfs.h"
#include "record/bts/bts_thread.h"
#include "record/rows/books.h"
#include "record/rows/consumer.h"

#define DEFAULT_AREA_BYTES (32U << 20)
#define ALL_AREAS_BYTES (1ULL << 30)
#define SCAN_INTERVAL_NS (20 * NS_PER_MS)
#define MAX_THREADS 32768
#define MAX_WAKEUPS 256

struct bts {
	struct session *session;
	uint32_t type;
	int epoll;
	uint64_t area_bytes;
	uint64_t spare_bytes;
	size_t traced_threads;
	struct bts_probes probes;
	size_t queue_position; /* in the session's arming queue */
	VEC(struct bts_process *) processes;
	VEC(struct bts_thread *) threads;
	struct intmap thread_positions;
	int64_t scanned_ns;
	uint64_t calls_lost;
	int64_t rowless_until_ns;
	int first_failure;
	struct error failure;
};

int bts_source_check(const struct branch_options *options, struct error *err)
{
	return bts_check(options->aux_bytes ?: DEFAULT_AREA_BYTES, err);
}

/* A share that shrinks as threads come, so that room remains for hundreds. 0 if there is none. */
static uint64_t choose_area(const struct bts *bts)
{
	uint64_t bytes = bts->area_bytes;

	while (bytes > BTS_MIN_AREA_BYTES &&
	       bytes > bts->spare_bytes / (2 * (bts->traced_threads + 1)))
		bytes /= 2;
	return bytes <= bts->spare_bytes ? bytes : 0;
}

static void trace(struct bts *bts, struct bts_thread *thread)
{
	struct epoll_event wakeup = { .events = EPOLLIN, .data.ptr = thread };
	uint64_t bytes = choose_area(bts);
	struct error err;
	int status;

	thread->wants_room = !bytes;
	if (!bytes) {
		thread->blind_cause = "the buffers of other threads took all the room";
		return;
	}
	status = bts_thread_trace(thread, bts->type, bytes, &err);
	if (!status) {
		bts->spare_bytes -= thread->event.area_bytes;
		bts->traced_threads++;
		epoll_ctl(bts->epoll, EPOLL_CTL_ADD, thread->event.fd, &wakeup);
	} else if (status != -ESRCH && !bts->first_failure) {
		bts->first_failure = status;
		bts->failure = err;
		if (bts->session->is_armed)
			log_warning("no branches of thread %d: %s", thread->tid, err.message);
	}
}

static struct bts_process *process_of(struct bts *bts, pid_t pid)
{
	struct bts_process *process;

	vec_for_each(known, &bts->processes)
		if ((*known)->pid == pid)
			return *known;
	if (vec_reserve(&bts->processes, bts->processes.count + 1) ||
	    !(process = bts_process_create(bts->session, &bts->probes, pid)))
		return NULL;
	return bts->processes.items[bts->processes.count++] = process;
}

/* Starts to trace one that is new. NULL without room. */
static struct bts_thread *thread_of(struct bts *bts, pid_t pid, pid_t tid, int64_t since_ns)
{
	uint64_t position = bts->threads.count;

	if (intmap_get(&bts->thread_positions, tid, &position))
		return bts->threads.items[position];

	struct bts_process *process = position < MAX_THREADS ? process_of(bts, pid) : NULL;
	struct bts_thread *thread = process ? bts_thread_create(process, tid, since_ns) : NULL;

	if (!thread)
		return NULL;
	if (vec_reserve(&bts->threads, position + 1) ||
	    intmap_put(&bts->thread_positions, tid, position)) {
		bts_thread_free(thread);
		return NULL;
	}
	bts->threads.items[bts->threads.count++] = thread;
	process->threads++;
	if (!bts->session->finished_ns)
		trace(bts, thread);
	return thread;
}

/* Events cannot be inherited, as their areas could then not be mapped. */
static void find_new_threads(struct bts *bts, pid_t pid)
{
	auto_closedir DIR *tasks = opendir(procfs_path(pid, "task").text);

	for (pid_t tid; (tid = procfs_next_id(tasks));)
		thread_of(bts, pid, tid, bts->scanned_ns);
}

static void scan(struct bts *bts, int64_t now_ns)
{
	vec_for_each(slot, &bts->threads) {
		struct bts_thread *thread = *slot;

		if (thread->event.area)
			continue;
		if (tgkill(thread->process->pid, thread->tid, 0) && errno == ESRCH)
			thread->has_ended = true;
		else if (thread->wants_room)
			trace(bts, thread);
	}
	/* Under --binary, a thread is found by its first row. */
	vec_for_each(process, &bts->session->processes)
		if ((*process)->pid)
			find_new_threads(bts, (*process)->pid);
	bts->scanned_ns = now_ns;
}

static void flush_steps(struct bts *bts)
{
	vec_for_each(process, &bts->processes)
		bts_steps_flush(&(*process)->steps);
}

static int take_in_functions(struct bts *bts)
{
	struct session *session = bts->session;

	if (bts->queue_position < session->arming_queue.count)
		flush_steps(bts);
	while (bts->queue_position < session->arming_queue.count) {
		size_t index = session->arming_queue.items[bts->queue_position++];
		const struct planned_function *function = plan_function(session->plan, index);
		struct code_point point;

		if (function->sampling.where)
			bts->rowless_until_ns = INT64_MAX;
		if (!branches_planned_point(session, function->file, 0, &point) ||
		    bts_probes_add(&bts->probes, branches_edges(session), point.file,
				   &function->sites, recorded_index(session, index)))
			return -ENOMEM;
	}
	return 0;
}

static void note_missing_rows(struct bts *bts, int64_t now_ns)
{
	uint64_t calls_lost = books_calls_lost(bts->session);
	bool is_blind = false;

	vec_for_each(process, &bts->session->processes)
		is_blind |= (*process)->blind_since_ns != 0;
	if (is_blind || calls_lost != bts->calls_lost)
		bts->rowless_until_ns = MAX(bts->rowless_until_ns, now_ns);
	bts->calls_lost = calls_lost;
}

/* An exec may give the thread another id, and under --binary another program. It is found anew. */
static bool is_done(const struct bts *bts, const struct bts_thread *thread)
{
	return thread->has_ended || (thread->has_execed && (bts->session->options->binary ||
							    thread->tid != thread->process->pid));
}

static void remove_threads(struct bts *bts, int64_t now_ns)
{
	size_t kept = 0;

	intmap_free(&bts->thread_positions);
	vec_for_each(slot, &bts->threads) {
		struct bts_thread *thread = *slot;

		if (!is_done(bts, thread) &&
		    !intmap_put(&bts->thread_positions, thread->tid, kept)) {
			bts->threads.items[kept++] = thread;
			continue;
		}
		bts_thread_finish(thread, now_ns, bts->rowless_until_ns);
		if (thread->event.area) {
			epoll_ctl(bts->epoll, EPOLL_CTL_DEL, thread->event.fd, NULL);
			bts->spare_bytes += thread->event.area_bytes;
			bts->traced_threads--;
		}
		thread->process->threads--;
		bts_thread_free(thread);
	}
	bts->threads.count = kept;
	kept = 0;
	vec_for_each(process, &bts->processes) {
		if ((*process)->threads) {
			bts->processes.items[kept++] = *process;
		} else {
			bts_steps_flush(&(*process)->steps);
			bts_process_free(*process);
		}
	}
	bts->processes.count = kept;
}

static void drain(struct bts *bts, int64_t until_ns)
{
	bool any_is_done = false;

	note_missing_rows(bts, until_ns);
	vec_for_each(thread, &bts->threads) {
		bts_thread_drain(*thread, until_ns, bts->rowless_until_ns);
		any_is_done |= is_done(bts, *thread);
	}
	if (any_is_done)
		remove_threads(bts, until_ns);
}

static int open_bts(struct session *session, struct error *err)
{
	const struct record_options *options = session->options;
	struct bts *bts = session->bts = calloc(1, sizeof(*bts));

	if (!bts)
		return fail_no_memory(err);
	bts->session = session;
	bts->area_bytes = options->branches.aux_bytes ?: DEFAULT_AREA_BYTES;
	bts->spare_bytes = MAX(ALL_AREAS_BYTES, 2 * bts->area_bytes);
	if (options->slower_than_ns || options->budget_percent > 0)
		bts->rowless_until_ns = INT64_MAX;
	if (options->budget_percent > 0)
		log_warning("--budget does not cap what BTS costs; --branches=probes obeys it");
	bts->epoll = epoll_create1(EPOLL_CLOEXEC);
	if (bts->epoll < 0)
		return fail(err, -errno, "cannot wait for branches: %s; raise ulimit -n",
			    strerror(errno));
	return bts_find(&bts->type, err);
}

static int start_bts(struct session *session, struct error *err)
{
	struct bts *bts = session->bts;

	if (take_in_functions(bts))
		return fail_no_memory(err);
	scan(bts, monotonic_ns());
	if (bts->first_failure && !bts->traced_threads)
		return fail(err, bts->first_failure, "%s; --branches=probes needs no BTS",
			    bts->failure.message);
	if (bts->first_failure)
		log_warning("no branches of some threads: %s", bts->failure.message);
	return 0;
}

static int descriptor_of_bts(const struct session *session)
{
	return session->bts->epoll;
}

static int run_bts(struct session *session, int64_t now_ns, struct error *err)
{
	struct bts *bts = session->bts;
	struct epoll_event ready[MAX_WAKEUPS];
	int count = epoll_wait(bts->epoll, ready, MAX_WAKEUPS, 0);

	for (int i = 0; i < count; i++)
		if (ready[i].events & EPOLLHUP)
			((struct bts_thread *)ready[i].data.ptr)->has_ended = true;
	if (take_in_functions(bts))
		return fail_no_memory(err);
	if (now_ns - bts->scanned_ns >= SCAN_INTERVAL_NS)
		scan(bts, now_ns);
	/* A batch is matched with the rows before it, and an ended thread's last is by now. */
	now_ns = monotonic_ns();
	consumer_drain(session, now_ns);
	drain(bts, now_ns);
	return 0;
}

static void take_row(struct session *session, size_t function, const struct row *row)
{
	struct bts *bts = session->bts;
	int64_t since_ns = session->options->binary ? row->start_ns : bts->scanned_ns;
	struct bts_thread *thread =
		thread_of(bts, (pid_t)row->pid, (pid_t)row->tid, MIN(since_ns, row->start_ns));

	if (thread)
		bts_thread_take_row(thread, function, row);
	else
		edges_keep_path(branches_edges(session), function, row,
				(struct call_path){ .flags = PATH_NOT_MATCHED | PATH_HAS_GAP });
}

static void stop_bts(struct session *session)
{
	struct bts *bts = session->bts;

	vec_for_each(thread, &bts->threads) {
		if ((*thread)->event.area)
			bts_disable(&(*thread)->event);
		(*thread)->has_ended = true;
	}
	take_in_functions(bts);
	drain(bts, monotonic_ns());
}

static int save_bts(struct session *session, struct error *err)
{
	(void)err;
	flush_steps(session->bts);
	return 0;
}

static void close_bts(struct session *session)
{
	struct bts *bts = take_pointer(session->bts);

	if (!bts)
		return;
	vec_for_each(thread, &bts->threads)
		bts_thread_free(*thread);
	vec_for_each(process, &bts->processes)
		bts_process_free(*process);
	vec_free(&bts->threads);
	vec_free(&bts->processes);
	intmap_free(&bts->thread_positions);
	bts_probes_free(&bts->probes);
	close_descriptor(&bts->epoll);
	free(bts);
}

const struct branch_source bts_source = {
	.name = "bts",
	.hooks = {
		.open = open_bts,
		.start = start_bts,
		.descriptor = descriptor_of_bts,
		.run = run_bts,
		.stop = stop_bts,
		.save = save_bts,
		.close = close_bts,
	},
	.take_row = take_row,
};
