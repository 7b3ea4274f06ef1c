// SPDX-License-Identifier: MIT
#include "watch/watch.h"

#include <poll.h>
#include <string.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "base/units.h"
#include "record/target/target.h"
#include "watch/watcher.h"

/* How long stopping waits for --exec. */
#define COMMAND_GRACE_NS NS_PER_SECOND

static int open_waits(struct watcher *watcher, struct error *err)
{
	static const int others[] = { SIGUSR1, SIGCHLD };
	int status = signals_hold_with(&watcher->signals, others, ARRAY_SIZE(others), err);

	if (status)
		return status;
	watcher->timer = timerfd_create(SCHEDULE_CLOCK, TFD_CLOEXEC);
	if (watcher->timer < 0)
		return fail(err, -errno, "cannot wait for the schedule: %s; raise ulimit -n",
			    strerror(errno));
	return 0;
}

static int find_target(struct watcher *watcher, struct error *err)
{
	const struct record_options *record = watcher->record;
	int status = target_check_proc(err);

	record_name_program(record, watcher->program, sizeof(watcher->program));
	watcher->binary.path = record->binary;
	if (status || !record->pid)
		return status;
	watcher->target = target_open(record->pid, err);
	return MIN(watcher->target, 0);
}

static int prepare(struct watcher *watcher, struct error *err)
{
	const struct watch_options *options = watcher->options;
	int status = open_waits(watcher, err) ?: find_target(watcher, err);

	if (!status)
		status = commands_init(&watcher->commands, options, &watcher->messages, err);
	if (!status)
		status = folder_init(&watcher->folder, watcher->record->output, watcher->program,
				     err);
	watcher->folder.must_be_searchable = options->user != NULL;
	if (!status && options->metrics_file)
		status = metrics_init(&watcher->metrics, options->metrics_file, watcher->program,
				      err);
	return status ?: window_init(&watcher->window, err) ?: turn_first_metrics(watcher, err);
}

/* A child that is not armed yet answers for itself. */
static bool is_tracing(const struct watcher *watcher)
{
	return watcher->window.pid && !watcher->window.report->has_stopped;
}

static void take_signals(struct watcher *watcher)
{
	const struct window *window = &watcher->window;
	struct signalfd_siginfo info;

	while (read(watcher->signals.fd, &info, sizeof(info)) == sizeof(info)) {
		int number = (int)info.ssi_signo;

		if (number == SIGCHLD)
			continue;
		if (number == SIGUSR1 && !is_tracing(watcher)) {
			messages_say(&watcher->messages, PACE_TROUBLE,
				     "no snapshot: SIGUSR1 came between windows");
			continue;
		}
		if (number != SIGUSR1) {
			watcher->is_hurried = watcher->stop_signal != 0;
			watcher->stop_signal = number;
		}
		if (window->pid)
			kill(window->pid, number);
	}
}

/* Between windows, nothing but these wakes the watcher. */
static void sleep_until(struct watcher *watcher, int64_t until_ns, bool heed_target)
{
	int64_t wake_ns = MIN(until_ns, commands_deadline_ns(&watcher->commands));
	const struct itimerspec alarm = { .it_value = timespec_of(wake_ns) };
	struct pollfd waits[] = {
		{ .fd = watcher->signals.fd, .events = POLLIN },
		{ .fd = watcher->timer, .events = POLLIN },
		{ .fd = watcher->window.output, .events = POLLIN },
		{ .fd = heed_target ? watcher->target : -1, .events = POLLIN },
	};

	timerfd_settime(watcher->timer, TFD_TIMER_ABSTIME, &alarm, NULL);
	poll(waits, ARRAY_SIZE(waits), -1);
	take_signals(watcher);
}

static bool should_go_on(const struct watcher *watcher)
{
	return !watcher->stop_signal &&
	       (watcher->target < 0 || !target_has_exited(watcher->target));
}

static int tend_window(struct watcher *watcher, struct error *err)
{
	int64_t until_ns =
		should_go_on(watcher) ? schedule_missed_ns(&watcher->schedule) : INT64_MAX;

	sleep_until(watcher, until_ns, false);
	window_relay(&watcher->window, &watcher->messages);
	if (!window_reap(&watcher->window, &watcher->messages))
		return 0;
	/* Ctrl-C reaches the child too, and it may have been the quicker. */
	take_signals(watcher);
	return turn_end(watcher, err);
}

static int keep_schedule(struct watcher *watcher, struct error *err)
{
	int status = 0;

	schedule_start(&watcher->schedule, schedule_now_ns());
	while (!status && (watcher->window.pid || should_go_on(watcher))) {
		int64_t now_ns = schedule_now_ns();

		if (commands_tend(&watcher->commands, now_ns))
			turn_tidy(watcher, true);
		if (should_go_on(watcher))
			turn_skip_missed(watcher, now_ns);
		if (watcher->window.pid)
			status = tend_window(watcher, err);
		else if (now_ns >= watcher->schedule.due_ns)
			status = turn_begin(watcher, err);
		else
			sleep_until(watcher, watcher->schedule.due_ns, true);
	}
	return status;
}

static void wind_down(struct watcher *watcher)
{
	int64_t until_ns = schedule_now_ns() + COMMAND_GRACE_NS;

	commands_tend(&watcher->commands, schedule_now_ns());
	while (watcher->commands.running.count && !watcher->is_hurried &&
	       schedule_now_ns() < until_ns) {
		sleep_until(watcher, until_ns, false);
		commands_tend(&watcher->commands, schedule_now_ns());
	}
	commands_abandon(&watcher->commands);
	if (!watcher->stop_signal)
		log_status("process %d has ended; --binary would carry on across restarts",
			   watcher->record->pid);
	log_status("stopped watching: %s written, %s lost, %s missed",
		   format_count(watcher->windows_written).text,
		   format_count(watcher->windows_lost).text,
		   format_count(watcher->windows_missed).text);
}

static void announce(const struct watcher *watcher)
{
	const struct watch_options *options = watcher->options;
	char limits[96] = "";

	if (options->keep)
		snprintf(limits, sizeof(limits), "%s%s", format_count(options->keep).text,
			 options->keep_bytes ? ", up to " : "");
	log_status("watching %s for %s in every %s; %s keeps the newest %s%s", watcher->program,
		   format_duration((double)watcher->schedule.duration_ns).text,
		   format_duration((double)options->period_ns).text, watcher->folder.path, limits,
		   options->keep_bytes ? format_size(options->keep_bytes).text : "");
}

static void watcher_free(struct watcher *watcher)
{
	window_free(&watcher->window);
	binary_free(&watcher->binary);
	folder_free(&watcher->folder);
	commands_free(&watcher->commands);
	metrics_free(&watcher->metrics);
	close_descriptor(&watcher->signals.fd);
	close_descriptor(&watcher->timer);
	close_descriptor(&watcher->target);
}

int watch_run(const struct watch_options *options, const struct record_options *record,
	      struct error *err)
{
	auto_cleanup(watcher_free) struct watcher watcher = {
		.options = options,
		.record = record,
		.signals.fd = -1,
		.timer = -1,
		.target = -1,
		.schedule = { .period_ns = options->period_ns,
			      .duration_ns = record->duration_ns,
			      .jitter_ns = options->jitter_ns },
		.window.output = -1,
		.folder.fd = -1,
		.metrics.folder = -1,
	};
	int status = prepare(&watcher, err);

	if (status)
		return status;
	announce(&watcher);
	status = keep_schedule(&watcher, err);
	if (status)
		folder_withdraw(&watcher.folder);
	else
		wind_down(&watcher);
	turn_tidy(&watcher, false);
	return status;
}
