// SPDX-License-Identifier: MIT
#include "stat/runner.h"

#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#include "base/child.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"

#define TICK_MS 500
#define LIVE_INTERVAL_NS (TICK_MS * NS_PER_MS)
#define FIRST_LINE_NS (2 * NS_PER_SECOND)
#define LINE_INTERVAL_NS (10 * NS_PER_SECOND)

int runner_open(struct runner *runner, struct stat_result *result, size_t most_jobs,
		struct error *err)
{
	*runner = (struct runner){
		.result = result,
		.request = result->request,
		.started_ns = monotonic_ns(),
	};
	return jobs_open(&runner->jobs, most_jobs, result->request->show_output, err);
}

void runner_close(struct runner *runner)
{
	jobs_close(&runner->jobs);
	log_clear_live();
}

bool runner_wants(const struct runner *runner, size_t benchmark)
{
	return !runner->jobs.stop_signal && !runner->result->findings[benchmark].failure.stage;
}

/* A terminal gets a line that changes, and a log a new line now and then. */
static void show_progress(struct runner *runner)
{
	bool is_live = isatty(STDERR_FILENO) && !runner->request->show_output;
	int64_t elapsed_ns = monotonic_ns() - runner->started_ns;
	int64_t wait_ns = runner->shown_ns ? LINE_INTERVAL_NS : FIRST_LINE_NS;
	char left[64] = "";

	if (elapsed_ns < runner->shown_ns + (is_live ? LIVE_INTERVAL_NS : wait_ns))
		return;
	runner->shown_ns = elapsed_ns;
	/* Runs under callgrind are nothing like the others. */
	if (runner->done && !runner->request->tools[TOOL_CALLGRIND])
		snprintf(left, sizeof(left), ", about %s left",
			 format_duration((double)elapsed_ns / (double)runner->done *
					 (double)(runner->total - runner->done))
				 .text);
	(is_live ? log_live : log_status)("%zu of %zu runs done in %s%s; %s: %s", runner->done,
					  runner->total, format_duration((double)elapsed_ns).text,
					  left, tool_names[runner->tool], runner->current);
}

struct job *runner_wait(struct runner *runner, const struct job *only)
{
	for (;;) {
		struct job *ended = jobs_wait(&runner->jobs, only, TICK_MS);

		show_progress(runner);
		if (ended)
			return ended;
	}
}

static char *error_output_of(const struct job *job)
{
	const char *start = job->tail, *end = job->tail + job->tail_bytes;
	const char *line_end = memchr(start, '\n', job->tail_bytes);
	char *text;

	if (job->tail_is_cut && line_end && line_end + 1 < end)
		start = line_end + 1;
	text = calloc(1, end - start + 1);
	for (char *out = text; text && start < end; start++)
		if (*start)
			*out++ = *start;
	return text;
}

void runner_note_unstartable(struct runner *runner, size_t benchmark, const char *program,
			     int error_number, const char *stage)
{
	runner->result->findings[benchmark].failure = (struct stat_failure){
		.stage = stage,
		.exit_status = error_number == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN,
		.message =
			error_number == ENOENT
				? text_format("%s was not found; check its name and PATH", program)
				: text_format("%s cannot be run: %s", program,
					      strerror(error_number)),
	};
}

static bool judge(struct runner *runner, size_t benchmark, const struct job *job,
		  const char *program, const char *stage)
{
	struct stat_failure *failure = &runner->result->findings[benchmark].failure;
	int status = job->outcome.wait_status;

	if (!job->outcome.is_complete)
		return false;
	if (job->outcome.start_error) {
		runner_note_unstartable(runner, benchmark, program, job->outcome.start_error,
					stage);
		return false;
	}
	if (!status || runner->jobs.stop_signal)
		return !status;
	*failure = (struct stat_failure){ .stage = stage, .error_output = error_output_of(job) };
	if (WIFSIGNALED(status)) {
		failure->signal_number = WTERMSIG(status);
		failure->exit_status = STATUS_SIGNALLED + WTERMSIG(status);
		failure->message =
			text_format("%s was killed by signal %d (SIG%s)", program, WTERMSIG(status),
				    sigabbrev_np(WTERMSIG(status)) ?: "RT");
	} else {
		failure->exit_status = WEXITSTATUS(status);
		failure->message =
			text_format("%s exited with status %d", program, WEXITSTATUS(status));
	}
	return false;
}

bool runner_judge(struct runner *runner, size_t benchmark, const struct job *job, const char *stage)
{
	return judge(runner, benchmark, job, runner->result->benchmarks.items[benchmark].words[0],
		     stage);
}

int runner_prepare(struct runner *runner, size_t benchmark, struct job *job, struct error *err)
{
	const struct benchmark *prepared = &runner->result->benchmarks.items[benchmark];

	runner->current = prepared->name;
	for (size_t i = 0; i < prepared->prepares.count && runner_wants(runner, benchmark); i++) {
		const struct job_spec spec = { .words = prepared->prepares.items[i],
					       .settings = prepared->settings };
		int status = job_start(&runner->jobs, job, &spec, err);

		if (status)
			return status;
		judge(runner, benchmark, runner_wait(runner, job), spec.words[0], "prepare");
	}
	return 0;
}
