// SPDX-License-Identifier: MIT

/* The watcher's work before and after each window. */

#include <inttypes.h>
#include <malloc.h>
#include <string.h>

#include "base/units.h"
#include "record/target/target.h"
#include "watch/pruning.h"
#include "watch/watcher.h"

static int write_metrics(struct watcher *watcher, bool is_running, struct error *err)
{
	const struct watcher_figures figures = {
		.running = is_running,
		.period_seconds = seconds_of((double)watcher->schedule.period_ns),
		.window_seconds = seconds_of((double)watcher->schedule.duration_ns),
		.budget_ratio = watcher->record->budget_percent / 100,
		.last_window_time = seconds_of((double)watcher->last_written_ns),
		.windows_written = (double)watcher->windows_written,
		.windows_lost = (double)watcher->windows_lost,
		.windows_missed = (double)watcher->windows_missed,
		.setup_seconds = seconds_of((double)watcher->setup_ns),
		.cpu_seconds = seconds_of(
			(double)(watcher->windows_cpu_ns + clock_ns(CLOCK_PROCESS_CPUTIME_ID))),
		.commands_succeeded = (double)watcher->commands.succeeded,
		.commands_failed = (double)watcher->commands.failed,
		.commands_skipped = (double)watcher->commands.skipped,
		.captures = (double)watcher->folder.kept,
		.capture_bytes = (double)watcher->folder.kept_bytes,
		.captures_pruned = (double)watcher->folder.pruned,
		.processes_on_old_file = (double)watcher->binary.processes_on_old_file,
	};

	return watcher->metrics.path ? metrics_write(&watcher->metrics, &figures, err) : 0;
}

static bool is_full_disk(int status)
{
	return status == -ENOSPC || status == -EDQUOT;
}

int turn_first_metrics(struct watcher *watcher, struct error *err)
{
	int status = write_metrics(watcher, true, err);

	return is_full_disk(status) ? 0 : status;
}

void turn_tidy(struct watcher *watcher, bool is_running)
{
	const struct watch_options *options = watcher->options;
	struct error err;

	/* A watcher that turns out to be mistyped must not have cost anything. */
	if (!watcher->window.pid && (watcher->has_armed || watcher->windows_lost))
		prune(&watcher->folder, options->keep, options->keep_bytes, &watcher->messages);
	if (write_metrics(watcher, is_running, &err))
		messages_say(&watcher->messages, PACE_TROUBLE, "warning: %s", err.message);
	malloc_trim(0);
}

void turn_skip_missed(struct watcher *watcher, int64_t now_ns)
{
	uint64_t missed = schedule_skip_missed(&watcher->schedule, now_ns);

	if (!missed)
		return;
	watcher->windows_missed += missed;
	messages_say(&watcher->messages, PACE_TROUBLE, "warning: missed %s window%s: %s",
		     format_count(missed).text, missed == 1 ? "" : "s",
		     watcher->window.pid ? "the one before had not ended; lengthen --period"
					 : "uprof was suspended, or held up");
	turn_tidy(watcher, true);
}

/* Until a window has been armed, a failure is more likely a mistake than a passing fault. */
static int lose_window(struct watcher *watcher, int status, const struct error *cause,
		       struct error *err)
{
	if (!watcher->has_armed && !is_full_disk(status) && status != -ETXTBSY) {
		*err = *cause;
		return status;
	}
	watcher->windows_lost++;
	messages_say(&watcher->messages, PACE_TROUBLE, "warning: lost a window: %s",
		     cause->message);
	turn_tidy(watcher, true);
	return 0;
}

static int open_window(struct watcher *watcher, struct error *err)
{
	struct window_order order = { .record = *watcher->record,
				      .schedule = watcher->schedule,
				      .watcher = watcher->folder.watcher };
	int status = 0;

	if (watcher->binary.path)
		status = binary_find(&watcher->binary, &watcher->messages, err);
	status = status ?: folder_add_window(&watcher->folder, err);
	if (status)
		return status;
	order.record.output = watcher->folder.latest;
	order.record.held_pidfd = watcher->target < 0 ? 0 : watcher->target;
	order.processes_on_old_file = watcher->binary.processes_on_old_file;
	status = window_open(&watcher->window, &order, err);
	if (status)
		prune_lost_window(&watcher->folder);
	return status;
}

int turn_begin(struct watcher *watcher, struct error *err)
{
	struct error cause;
	int status = open_window(watcher, &cause);

	schedule_advance(&watcher->schedule);
	return status ? lose_window(watcher, status, &cause, err) : 0;
}

/* The budget binds the probes alone, but its user will want to know of a larger cost. */
static void warn_of_own_cost(struct watcher *watcher)
{
	double cpu_ns = (double)watcher->windows_cpu_ns / (double)watcher->windows_written;
	double percent = 100 * cpu_ns / (double)watcher->schedule.period_ns;

	if (watcher->record->budget_percent && percent > watcher->record->budget_percent)
		messages_say(
			&watcher->messages, PACE_NOTICE,
			"beside the budget, uprof itself takes %s of CPU time a window, or %.1f%% of a core; a longer --period lowers that",
			format_duration(cpu_ns).text, percent);
}

static void take_capture(struct watcher *watcher)
{
	const char *path = watcher->folder.latest;
	struct error err;

	watcher->windows_written++;
	watcher->last_written_ns = clock_ns(CLOCK_REALTIME);
	if (watcher->metrics.path && metrics_add_capture(&watcher->metrics, path, &err))
		messages_say(&watcher->messages, PACE_TROUBLE,
			     "warning: the metrics leave out a window: %s", err.message);
	if (watcher->metrics.totals.has_other)
		messages_say(
			&watcher->messages, PACE_NOTICE,
			"warning: the metrics name %d functions, and sum the rest as " OTHER_LABEL
			"; narrow the patterns",
			MAX_FUNCTION_SERIES);
	warn_of_own_cost(watcher);
	turn_tidy(watcher, true);
	messages_say(&watcher->messages, PACE_ROUTINE, "wrote %s", path);
	commands_submit(&watcher->commands, path);
}

int turn_end(struct watcher *watcher, struct error *err)
{
	struct window_report *report = watcher->window.report;

	watcher->windows_cpu_ns += watcher->window.cpu_ns;
	if (report->armed_ns) {
		watcher->has_armed = true;
		watcher->setup_ns += report->armed_ns - watcher->window.forked_ns;
	}
	if (report->is_written) {
		take_capture(watcher);
		return 0;
	}
	prune_lost_window(&watcher->folder);
	if (!report->armed_ns && watcher->stop_signal)
		return 0;
	if (!report->armed_ns && watcher->has_armed && watcher->target >= 0 &&
	    target_has_exited(watcher->target))
		return 0;
	return lose_window(watcher, report->status, &report->error, err);
}
