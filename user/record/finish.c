// SPDX-License-Identifier: MIT

/* From live probes to a capture on disk: disarm, drain, balance the books, write, detach. */

#include <string.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/log.h"
#include "record/probes/overlaps.h"
#include "record/probes/overwrites.h"
#include "record/processes/following.h"
#include "record/processes/processes.h"
#include "record/record.h"
#include "record/recorders.h"
#include "record/rows/consumer.h"
#include "record/rows/open_calls.h"
#include "record/rows/spans.h"
#include "record/saving.h"
#include "record/snapshots/snapshots.h"

/* Detaching perf events takes about this many to a second. */
#define SLOW_DETACH_LINKS 10

static int stop_tracing(struct session *session)
{
	auto_cleanup(intmap_free) struct intmap abandoned = { 0 };
	int status = open_calls_find_abandoned(session, &abandoned);

	tracer_controls(session->tracer)->armed = false;
	session->finished_ns = monotonic_ns();
	tracer_wait_for_programs(session->tracer);
	consumer_drain(session, UINT64_MAX);
	if (session->snapshot_is_due)
		snapshots_take(session, session->finished_ns);
	if (!status)
		status = open_calls_settle(session, &abandoned);
	/* A program that was running as we disarmed may have read the clock after us. */
	if (session->finished_ns < session->latest_ns)
		session->finished_ns = session->latest_ns;
	recorders_stop(session);
	return status;
}

/* In the background. Returns how many links there were. */
static size_t start_detaching(struct session *session)
{
	size_t links = session->calibration.links.count;

	if (!session->closer)
		return 0;
	closer_submit(session->closer, &session->calibration.links);
	while (session->processes.count) {
		struct traced_process *process = session->processes.items[0];

		vec_for_each(attachment, &process->attachments)
			links += attachment->links.count;
		processes_remove(session, process, session->finished_ns);
	}
	return links;
}

int record_finish(struct session *session, struct error *err)
{
	const struct record_options *options = session->options;
	int status = stop_tracing(session);

	following_stop(session);
	if (options->command && session->target_has_ended && session->processes.count)
		log_warning(
			"the command has ended, but %zu of its descendants run on and are no longer traced; keep a daemon in the foreground, or attach to it",
			session->processes.count);
	session->links_detaching = start_detaching(session);
	if (status)
		return fail(err, status, "cannot list the calls that are still open: %s",
			    strerror(-status));
	status = saving_write_capture(session, err);
	recording_free(take_pointer(session->recording));
	return status;
}

struct recording *record_recording(const struct session *session)
{
	return session->recording;
}

const char *record_output_path(const struct session *session)
{
	return capture_output_path(session->output);
}

int record_check_patterns(const struct session *session, struct error *err)
{
	int status = plan_check_patterns(session->plan, err);

	if (status != -ENOENT || !session->was_ever_blind)
		return status;
	return fail(
		err, status,
		"a pattern matched in no program that lived long enough for uprof to read it; name the file, as in -f ./program:function, or trace it with 'uprof attach --binary'");
}

static void release_kernel_side(struct session *session)
{
	overwrites_await_release(session);
	if (!session->has_closed_recorders)
		recorders_close(session);
	session->has_closed_recorders = true;
	start_detaching(session);
	if (session->link_kind == LINK_PERF_EVENT && session->links_detaching > SLOW_DETACH_LINKS)
		log_status("detaching %zu probes, which this kernel does slowly",
			   session->links_detaching);
	session->links_detaching = 0;
	tracer_free(take_pointer(session->tracer));
	closer_free(take_pointer(session->closer));
	overlaps_release(session);
	overwrites_free(session);
}

int record_wait_for_command(struct session *session)
{
	int status;

	if (!session)
		return -1;
	launch_pass_on(&session->launch, &session->signals);
	release_kernel_side(session);
	status = launch_wait(&session->launch, &session->signals);
	if (session->launch.killed_by == SIGTRAP)
		log_warning(
			"the command died of SIGTRAP. A program that copies its own code, as to huge pages, copies the probes too; turn that off, or attach after it has started");
	else if (session->launch.killed_by && session->launch.killed_by != session->stop_signal)
		log_status("the command died of signal %d (%s)", session->launch.killed_by,
			   strsignal(session->launch.killed_by));
	return status;
}

void record_free(struct session *session)
{
	if (!session)
		return;
	release_kernel_side(session);
	capture_output_free(session->output);
	recording_free(session->recording);
	spans_free(session->spans);
	vec_free(&session->staged_strings);
	plan_free(session->plan);
	vec_free(&session->processes);
	vec_free(&session->functions);
	vec_free(&session->arming_queue);
	close_descriptor(&session->signals.fd);
	free(session);
}
