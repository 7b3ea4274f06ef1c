// SPDX-License-Identifier: MIT
#include "watch/window.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/child.h"
#include "base/cleanup.h"
#include "base/log.h"
#include "base/text.h"
#include "capture/sections.h"
#include "record/target/signals.h"

#define HELD_PIDFD 3

int window_init(struct window *window, struct error *err)
{
	void *shared = mmap(NULL, sizeof(*window->report), PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (shared == MAP_FAILED)
		return fail_no_memory(err);
	window->report = shared;
	return 0;
}

void window_free(struct window *window)
{
	if (window->report)
		munmap(window->report, sizeof(*window->report));
	close_descriptor(&window->output);
}

/* Pruning knows a capture of ours by this section. */
static int mark_capture(struct recording *recording, const struct window_order *order,
			int64_t setup_ns)
{
	char watcher[24];
	json_t *facts;

	snprintf(watcher, sizeof(watcher), "%016" PRIx64, order->watcher);
	facts = json_pack("{ss ss sI sI sI}", "capture", text_base_name(order->record.output),
			  "watcher", watcher, "window", (json_int_t)order->schedule.next,
			  "periodNs", (json_int_t)order->schedule.period_ns, "setupNs",
			  (json_int_t)setup_ns);
	if (recording_set_section(recording, WATCH_SECTION, facts, NULL, 0))
		return -ENOMEM;
	if (!order->processes_on_old_file)
		return 0;
	return recording_count_error(
		recording, "processOnOldFile",
		"a process still ran an earlier copy of the file, so none of its calls were traced; restart it",
		order->processes_on_old_file);
}

static int trace(struct window_order *order, const struct window *window, struct session **session)
{
	struct window_report *report = window->report;
	struct error *err = &report->error, warning;
	int status = record_start(&order->record, session, err);

	if (status)
		return status;
	report->armed_ns = schedule_now_ns();
	order->record.duration_ns = schedule_length_ns(&order->schedule, report->armed_ns);
	recording_borrow_checksums(record_recording(*session), &report->checksums);
	if (mark_capture(record_recording(*session), order, report->armed_ns - window->forked_ns))
		return fail_no_memory(err);
	/* What was recorded before a failure is still worth having. */
	if (record_until_stopped(*session, &warning))
		log_warning("a window ended early: %s", warning.message);
	report->has_stopped = true;
	status = record_finish(*session, err);
	report->is_written = !status;
	if (!status && record_check_patterns(*session, &warning))
		log_warning("%s", warning.message);
	return status;
}

/* Until the session holds them, these end the child at once, as there is nothing to keep. */
static void release_stop_signals(void)
{
	sigset_t stopping = signals_that_stop();

	signal(SIGINT, SIG_DFL);
	signal(SIGTERM, SIG_DFL);
	sigprocmask(SIG_UNBLOCK, &stopping, NULL);
}

static _Noreturn void run_child(const struct window *window, struct window_order order, int output,
				pid_t watcher)
{
	struct session *session = NULL;

	prctl(PR_SET_PDEATHSIG, SIGTERM);
	if (getppid() != watcher)
		_exit(1);
	release_stop_signals();
	dup2(output, STDERR_FILENO);
	if (order.record.held_pidfd)
		order.record.held_pidfd = dup2(order.record.held_pidfd, HELD_PIDFD);
	close_descriptors_from(HELD_PIDFD + !!order.record.held_pidfd);
	order.record.shared_spending = &window->report->spending;
	window->report->status = trace(&order, window, &session);
	record_free(session);
	_exit(0);
}

int window_open(struct window *window, const struct window_order *order, struct error *err)
{
	pid_t watcher = getpid(), child;
	int ends[2];

	*window->report = (struct window_report){ .checksums = window->checksums,
						  .spending = window->spending };
	window->forked_ns = schedule_now_ns();
	if (pipe2(ends, O_CLOEXEC))
		return fail(err, -errno, "cannot start a window: %s; raise ulimit -n",
			    strerror(errno));
	child = fork();
	if (!child)
		run_child(window, *order, ends[1], watcher);
	close_descriptor(&ends[1]);
	if (child < 0) {
		close_descriptor(&ends[0]);
		return fail(err, -errno, "cannot start a window: %s; raise ulimit -u",
			    strerror(errno));
	}
	fcntl(ends[0], F_SETFL, O_NONBLOCK);
	window->pid = child;
	window->output = ends[0];
	return 0;
}

static void end_line(struct window *window, struct messages *messages)
{
	window->line[window->line_length] = '\0';
	if (window->line_length)
		messages_relay(messages, window->line);
	window->line_length = 0;
}

void window_relay(struct window *window, struct messages *messages)
{
	char bytes[4096];
	ssize_t count;

	if (window->output < 0)
		return;
	while ((count = read(window->output, bytes, sizeof(bytes))) > 0) {
		for (ssize_t i = 0; i < count; i++) {
			if (bytes[i] == '\n')
				end_line(window, messages);
			else if (window->line_length < sizeof(window->line) - 1)
				window->line[window->line_length++] = bytes[i];
		}
	}
	if (!count)
		close_descriptor(&window->output);
}

static int64_t ns_of(struct timeval time)
{
	return time.tv_sec * NS_PER_SECOND + time.tv_usec * NS_PER_US;
}

bool window_reap(struct window *window, struct messages *messages)
{
	struct window_report *report = window->report;
	struct rusage usage = { 0 };
	int ending = 0, number;

	if (!window->pid || !wait4(window->pid, &ending, WNOHANG, &usage))
		return false;
	window->cpu_ns = ns_of(usage.ru_utime) + ns_of(usage.ru_stime);
	window->pid = 0;
	window_relay(window, messages);
	end_line(window, messages);
	close_descriptor(&window->output);
	if (report->is_written)
		window->checksums = report->checksums;
	if (report->is_written || report->status) {
		window->spending = report->spending;
		return true;
	}
	number = WIFSIGNALED(ending) ? WTERMSIG(ending) : 0;
	report->status =
		fail(&report->error, -EINTR, "its process died of signal %d (%s)%s", number,
		     strsignal(number),
		     number == SIGKILL ? "; if memory ran out, lower --memory or --buffer" : "");
	return true;
}
