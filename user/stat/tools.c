// SPDX-License-Identifier: MIT
#include "stat/tools.h"

#include <sys/param.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/log.h"

/* So that a command that signals its own group cannot be run for ever. */
#define MAX_ATTEMPTS 4

/* One run of each command in turn, so that a drift in the machine's speed falls on all. */
struct round {
	enum tool tool;
	size_t pass;
	bool is_warmup;
};

static int attempt_run(struct runner *runner, size_t index, struct round round, bool *ended_well,
		       struct error *err)
{
	const struct benchmark *benchmark = &runner->result->benchmarks.items[index];
	struct perf_event_attr events[MAX_EVENTS_PER_RUN];
	struct job *job = &runner->jobs.items[0];
	struct job_spec spec = {
		.words = benchmark->words,
		.settings = benchmark->settings,
		.cpus = runner->request->cpu_list ? &runner->request->cpus : NULL,
		.events = events,
	};
	int status = runner_prepare(runner, index, job, err);

	*ended_well = false;
	if (status || !runner_wants(runner, index))
		return status;
	if (round.tool == TOOL_COUNTERS && !round.is_warmup)
		spec.event_count = events_of_pass(runner->result, round.pass, events);
	status = job_start(&runner->jobs, job, &spec, err);
	if (!status)
		*ended_well = runner_judge(runner, index, runner_wait(runner, job),
					   round.is_warmup ? "warmup" : tool_names[round.tool]);
	return status;
}

static int make_run(struct runner *runner, size_t index, struct round round, struct error *err)
{
	const struct outcome *outcome = &runner->jobs.items[0].outcome;
	struct stat_result *result = runner->result;

	for (int attempt = 1;; attempt++) {
		bool ended_well;
		int status = attempt_run(runner, index, round, &ended_well, err);

		if (status || !ended_well || round.is_warmup)
			return status;
		if (!outcome->was_suspended || attempt == MAX_ATTEMPTS)
			break;
		log_status("a run of %s was suspended, and is made again", runner->current);
	}
	result->runs[result->run_count++] =
		(struct timed_run){ index, round.tool, round.pass, *outcome };
	return 0;
}

static int make_round(struct runner *runner, struct round round, struct error *err)
{
	int status = 0;

	runner->tool = round.tool;
	for (size_t i = 0; !status && i < runner->result->benchmarks.count; i++) {
		status = make_run(runner, i, round, err);
		runner->done++;
	}
	return status;
}

static int make_rounds(struct runner *runner, struct error *err)
{
	const struct stat_request *request = runner->request;
	enum tool first = request->tools[TOOL_TIME] ? TOOL_TIME : TOOL_COUNTERS;
	int status = 0;

	for (uint64_t i = 0; !status && i < request->warmup; i++)
		status = make_round(runner, (struct round){ first, 0, true }, err);
	for (uint64_t i = 0; !status && i < request->repeat; i++) {
		if (request->tools[TOOL_TIME])
			status = make_round(runner, (struct round){ .tool = TOOL_TIME }, err);
		for (size_t pass = 0; !status && pass < runner->result->passes; pass++)
			status = make_round(runner, (struct round){ TOOL_COUNTERS, pass, false },
					    err);
	}
	return status;
}

/* Each executable is prepared anew, as --prepare may build them all at one path. */
static int measure_sizes(struct runner *runner, struct error *err)
{
	int status = 0;

	runner->tool = TOOL_SIZE;
	for (size_t i = 0; !status && i < runner->result->benchmarks.count; i++) {
		status = runner_prepare(runner, i, &runner->jobs.items[0], err);
		if (!status && runner_wants(runner, i))
			size_measure(runner, i);
		runner->done++;
	}
	return status;
}

static size_t most_jobs(const struct stat_result *result)
{
	const struct stat_request *request = result->request;
	cpu_set_t cpus = request->cpus;

	/* One command's preparation could upset another's run. */
	if (!request->tools[TOOL_CALLGRIND] || (!request->jobs && request->prepares.count))
		return 1;
	if ((!request->cpu_list || request->cpu_is_isolated) &&
	    sched_getaffinity(0, sizeof(cpus), &cpus))
		return request->jobs ?: 1;
	return MIN(request->jobs ?: (size_t)CPU_COUNT(&cpus), result->benchmarks.count);
}

static int measure(struct stat_result *result, struct error *err)
{
	const bool *tools = result->request->tools;
	size_t rounds = result->request->repeat * (tools[TOOL_TIME] + result->passes);
	auto_cleanup(runner_close) struct runner runner;
	int status = runner_open(&runner, result, most_jobs(result), err);

	rounds += result->request->warmup;
	runner.total =
		result->benchmarks.count * (rounds + tools[TOOL_CALLGRIND] + tools[TOOL_SIZE]);
	result->started_realtime_ns = clock_ns(CLOCK_REALTIME);
	if (!status)
		status = make_rounds(&runner, err);
	if (!status && tools[TOOL_SIZE])
		status = measure_sizes(&runner, err);
	if (!status && tools[TOOL_CALLGRIND])
		status = callgrind_measure(&runner, err);
	result->stop_signal = runner.jobs.stop_signal;
	return status;
}

int tools_measure(struct stat_result *result, struct error *err)
{
	int status =
		result->request->tools[TOOL_CALLGRIND] ? callgrind_check(result->request, err) : 0;

	if (status)
		return status;
	events_plan(result);
	return result_make_room(result, err) ?: measure(result, err);
}
