// SPDX-License-Identifier: MIT
#include "record/snapshots/snapshots.h"

#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/units.h"
#include "capture/json_values.h"
#include "capture/sections.h"
#include "capture/snapshot.h"
#include "record/rows/consumer.h"
#include "record/snapshots/snapshot_writer.h"

/* Each kind has its own, so that a run of slow calls cannot shut the operator out. */
struct rate_limit {
	int64_t fired_ns; /* or 0 */
	bool has_explained;
};

struct snapshots {
	int signal_fd;
	struct rate_limit signals;
	struct rate_limit slow_calls;
	bool signal_is_waiting;
	struct snapshot_cause cause; /* of the one that is due */
	pid_t writer;		     /* or 0 */
	uint64_t number;	     /* of the latest, whole or not */
	VEC(uint64_t) kept;	     /* the numbers of those on disk, oldest first */
	uint64_t written;
	uint64_t failed;
	uint64_t suppressed;
};

static bool is_full(const struct session *session)
{
	return session->snapshots->kept.count == session->options->snapshots.keep;
}

/* The writer has removed the oldest, if there was no room. */
static void note_written(struct session *session)
{
	struct snapshots *snapshots = session->snapshots;
	uint64_t *kept = snapshots->kept.items;

	if (is_full(session))
		memmove(kept, kept + 1, --snapshots->kept.count * sizeof(*kept));
	kept[snapshots->kept.count++] = snapshots->number;
	snapshots->written++;
}

static void reap_writer(struct session *session, int flags)
{
	struct snapshots *snapshots = session->snapshots;
	int ending = 0;

	if (!snapshots->writer || !waitpid(snapshots->writer, &ending, flags))
		return;
	snapshots->writer = 0;
	if (!ending) {
		note_written(session);
		return;
	}
	snapshots->failed++;
	if (!WIFSIGNALED(ending))
		return;
	log_warning("a snapshot failed, and the trace goes on: its writer died of signal %d (%s)",
		    WTERMSIG(ending), strsignal(WTERMSIG(ending)));
	snapshot_remove(session->output, snapshots->number);
}

static bool is_too_soon(const struct session *session, const struct rate_limit *limit,
			int64_t time_ns)
{
	return limit->fired_ns && time_ns - limit->fired_ns < session->options->snapshots.gap_ns;
}

/* Said once after each snapshot, however many triggers follow it. */
static void suppress(struct session *session, struct rate_limit *limit, const char *trigger,
		     bool is_soon)
{
	session->snapshots->suppressed++;
	if (limit->has_explained)
		return;
	limit->has_explained = true;
	if (is_soon)
		log_status("snapshot suppressed: %s came within --snapshot-gap %s of the last",
			   trigger,
			   format_duration((double)session->options->snapshots.gap_ns).text);
	else
		log_status("snapshot suppressed: %s came while the last was being written",
			   trigger);
}

static void take_slow_row(struct session *session, size_t function, const struct row *row)
{
	struct snapshots *snapshots = session->snapshots;
	bool is_soon;

	if (!session->is_armed || !row_knows_wall(row))
		return;
	is_soon = is_too_soon(session, &snapshots->slow_calls, row->end_ns);
	if (!is_soon)
		reap_writer(session, WNOHANG);
	if (is_soon || snapshots->writer) {
		suppress(session, &snapshots->slow_calls, "a slow call", is_soon);
		return;
	}
	snapshots->slow_calls = (struct rate_limit){ .fired_ns = row->end_ns };
	snapshots->cause = (struct snapshot_cause){ .function = function, .call = *row };
	session->snapshot_is_due = true;
}

void snapshots_take(struct session *session, int64_t moment_ns)
{
	struct snapshots *snapshots = session->snapshots;
	const struct snapshot_order order = {
		.number = ++snapshots->number,
		.replaces = is_full(session) ? snapshots->kept.items[0] : 0,
		.suppressed_before = snapshots->suppressed,
		.moment_ns = MAX(moment_ns, session->latest_ns),
		.cause = snapshots->cause,
	};
	pid_t writer;

	session->snapshot_is_due = false;
	log_clear_live();
	writer = snapshot_writer_start(session, &order);
	if (writer > 0) {
		snapshots->writer = writer;
		return;
	}
	snapshots->failed++;
	log_warning("a snapshot failed, and the trace goes on: cannot start its writer: %s",
		    strerror(-writer));
}

static void note_signal(struct session *session, int64_t now_ns)
{
	struct snapshots *snapshots = session->snapshots;

	if (snapshots->signal_is_waiting || is_too_soon(session, &snapshots->signals, now_ns)) {
		suppress(session, &snapshots->signals, "SIGUSR1", !snapshots->signal_is_waiting);
		return;
	}
	snapshots->signals = (struct rate_limit){ .fired_ns = now_ns };
	snapshots->signal_is_waiting = true;
}

static int open_snapshots(struct session *session, struct error *err)
{
	session->snapshots = calloc(1, sizeof(*session->snapshots));
	if (!session->snapshots)
		return fail_no_memory(err);
	session->hooks.take_slow_row = take_slow_row;
	session->hooks.take_snapshot = snapshots_take;
	session->snapshots->signal_fd = signals_open_snapshot_requests(err);
	if (vec_reserve(&session->snapshots->kept, session->options->snapshots.keep))
		return fail_no_memory(err);
	return MIN(session->snapshots->signal_fd, 0);
}

static int start_snapshots(struct session *session, struct error *err)
{
	(void)err;
	if (signals_take_snapshot_request(session->snapshots->signal_fd))
		log_status("no snapshot: SIGUSR1 came while nothing was being traced");
	return 0;
}

static int descriptor(const struct session *session)
{
	return session->snapshots->signal_fd;
}

static int run_snapshots(struct session *session, int64_t now_ns, struct error *err)
{
	struct snapshots *snapshots = session->snapshots;

	(void)err;
	reap_writer(session, WNOHANG);
	if (signals_take_snapshot_request(snapshots->signal_fd))
		note_signal(session, now_ns);
	if (!session->snapshot_is_due && (!snapshots->signal_is_waiting || snapshots->writer))
		return 0;
	now_ns = monotonic_ns();
	consumer_drain(session, now_ns);
	if (!session->snapshot_is_due) {
		/* The drain has met a slow call, or taken its snapshot; a signal can wait. */
		if (snapshots->writer || !snapshots->signal_is_waiting)
			return 0;
		snapshots->signal_is_waiting = false;
		snapshots->cause = (struct snapshot_cause){ .is_signal = true };
	}
	snapshots_take(session, now_ns);
	return 0;
}

static json_t *totals_json(const struct session *session)
{
	const struct snapshots *snapshots = session->snapshots;
	const struct json_member members[] = {
		{ "written", json_exact(snapshots->written) },
		{ "kept", json_exact(snapshots->kept.count) },
		{ "suppressed", json_exact(snapshots->suppressed) },
		{ "failed", json_exact(snapshots->failed) },
	};

	return json_from_members(members);
}

static int save_snapshots(struct session *session, struct error *err)
{
	struct snapshots *snapshots = session->snapshots;

	if (session->is_snapshot)
		return 0;
	reap_writer(session, 0);
	/* The capture itself answers a signal that came as the trace stopped. */
	snapshots->suppressed += snapshots->signal_is_waiting;
	if (!snapshots->written && !snapshots->failed && !snapshots->suppressed)
		return 0;
	log_status("snapshots: %s written, %s kept, %s suppressed, %s failed",
		   format_count(snapshots->written).text, format_count(snapshots->kept.count).text,
		   format_count(snapshots->suppressed).text, format_count(snapshots->failed).text);
	if (recording_set_section(session->recording, SNAPSHOT_TOTALS_SECTION, totals_json(session),
				  NULL, 0))
		return fail_no_memory(err);
	return 0;
}

static void close_snapshots(struct session *session)
{
	if (!session->snapshots)
		return;
	reap_writer(session, 0);
	close_descriptor(&session->snapshots->signal_fd);
	vec_free(&session->snapshots->kept);
	free(take_pointer(session->snapshots));
}

const struct recorder snapshots_recorder = {
	.open = open_snapshots,
	.start = start_snapshots,
	.descriptor = descriptor,
	.run = run_snapshots,
	.save = save_snapshots,
	.close = close_snapshots,
};
