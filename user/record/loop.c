// SPDX-License-Identifier: MIT

/* The reader: sleeps until a buffer has filled some way, a process changes, or the timer is due. */

#include <string.h>
#include <sys/epoll.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/units.h"
#include "record/processes/following.h"
#include "record/processes/upkeep.h"
#include "record/record.h"
#include "record/recorders.h"
#include "record/rows/books.h"
#include "record/rows/consumer.h"
#include "record/stacks/sampler.h"

#define TICK_NS (50 * NS_PER_MS)
#define PROGRESS_INTERVAL_NS (250 * NS_PER_MS)
#define MAX_WAKEUPS 16

enum source {
	SOURCE_ROWS,
	SOURCE_PROCESSES,
	SOURCE_SIGNALS,
	SOURCE_RECORDER,
};

struct progress {
	int64_t shown_ns;
	uint64_t rows;
};

static int watch(int epoll, int fd, enum source source)
{
	struct epoll_event event = { .events = EPOLLIN, .data.u32 = source };

	return epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event) ? -errno : 0;
}

static int open_epoll(const struct session *session, struct error *err)
{
	auto_close int epoll = epoll_create1(EPOLL_CLOEXEC);
	int status = epoll < 0 ? -errno : watch(epoll, session->signals.fd, SOURCE_SIGNALS);

	if (!status)
		status = watch(epoll, tracer_event_fd(session->tracer), SOURCE_PROCESSES);
	if (!status)
		status = buffers_watch(tracer_buffers(session->tracer), epoll, SOURCE_ROWS);
	if (!status)
		status = recorders_watch(session, epoll, SOURCE_RECORDER);
	if (status)
		return fail(err, status, "cannot wait for calls: %s; raise ulimit -n",
			    strerror(-status));
	return take_descriptor(&epoll);
}

static void show_progress(const struct session *session, struct progress *last, int64_t now_ns)
{
	int64_t interval_ns = now_ns - last->shown_ns;
	double rate;

	if (!session->options->show_progress || interval_ns < PROGRESS_INTERVAL_NS)
		return;
	if (session->sampler && !session->options->request_count) {
		log_live("uprof: %.1fs, %s samples",
			 (double)(now_ns - session->started_ns) / NS_PER_SECOND,
			 format_count(sampler_count(session->sampler)).text);
		last->shown_ns = now_ns;
		return;
	}
	rate = (double)(session->rows - last->rows) * NS_PER_SECOND / (double)interval_ns;
	log_live("uprof: %.1fs, %s calls, %s/s, %s lost",
		 (double)(now_ns - session->started_ns) / NS_PER_SECOND,
		 format_count(session->rows).text, format_count((uint64_t)rate).text,
		 format_count(books_calls_lost(session)).text);
	*last = (struct progress){ now_ns, session->rows };
}

static int wait_and_dispatch(struct session *session, int epoll, int64_t until_ns,
			     struct error *err)
{
	int64_t wait_ms = (until_ns - monotonic_ns() + NS_PER_MS - 1) / NS_PER_MS;
	struct epoll_event ready[MAX_WAKEUPS];
	int count = epoll_wait(epoll, ready, MAX_WAKEUPS, wait_ms > 0 ? (int)wait_ms : 0);
	int status = 0;

	/* Processes come before rows: a new one is blind until it has been handled. */
	for (int i = 0; i < count && !status; i++) {
		if (ready[i].data.u32 == SOURCE_PROCESSES)
			status = following_handle_events(session, err);
		else if (ready[i].data.u32 == SOURCE_SIGNALS)
			session->stop_signal = signals_take(&session->signals);
	}
	consumer_drain(session, monotonic_ns());
	return status ?: recorders_run(session, monotonic_ns(), err);
}

int record_until_stopped(struct session *session, struct error *err)
{
	int64_t duration_ns = session->options->duration_ns;
	int64_t end_ns = duration_ns ? session->started_ns + duration_ns : INT64_MAX;
	struct progress progress = { .shown_ns = session->started_ns };
	auto_close int epoll = open_epoll(session, err);
	int64_t now_ns = monotonic_ns(), tick_ns = now_ns + TICK_NS;
	int status = epoll < 0 ? epoll : 0;

	while (!status && !session->stop_signal && !session->target_has_ended &&
	       !session->overwritten && now_ns < end_ns) {
		status =
			wait_and_dispatch(session, epoll, tick_ns < end_ns ? tick_ns : end_ns, err);
		now_ns = monotonic_ns();
		if (status || now_ns < tick_ns)
			continue;
		tick_ns = now_ns + TICK_NS;
		tracer_sync_clocks(session->tracer);
		show_progress(session, &progress, now_ns);
		status = upkeep_run(session, err);
	}
	log_clear_live();
	/* Finishing tells of an overwrite. */
	return status == -ETXTBSY && session->overwritten ? 0 : status;
}
