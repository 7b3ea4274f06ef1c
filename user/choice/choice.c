// SPDX-License-Identifier: MIT
#include "choice/choice.h"

#include <string.h>

#include "analysis/profile.h"
#include "base/cleanup.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "capture/budget.h"
#include "choice/candidates.h"
#include "choice/trial.h"
#include "record/target/target.h"

#define SAMPLING_NS NS_PER_SECOND
#define SAMPLING_HZ 499
#define PROBING_NS (1500 * NS_PER_MS)
#define IDLE_SHARE_OF_CORE 0.02
#define MAX_CANDIDATES 32
#define MAX_CHOSEN 10
#define MIN_RETURNS 2
/* The probes' own time would be nearly all that the rows of a shorter function show. */
#define SHORTEST_CALL_NS 250
#define MIN_COST_MULTIPLE 2

#define HOW_TO_NAME \
	"name a function, as in 'uprof attach --pid %d -f NAME' ('uprof list --pid %d' shows them)"

static struct record_options trial_options(const struct record_options *options, int64_t ns)
{
	return (struct record_options){
		.pid = options->pid,
		.follow = options->follow,
		.await_matches = options->follow,
		.returns = options->returns,
		.limits = { .rows = 1, .memory_bytes = options->limits.memory_bytes },
		.duration_ns = ns,
		.command_line = options->command_line,
	};
}

static int check_alive(const struct choice *choice, pid_t pid, struct error *err)
{
	if (!target_has_exited(choice->pidfd))
		return 0;
	return fail(
		err, -ESRCH,
		"process %d ended before any function was chosen; 'uprof run --sample' profiles a program from its start",
		pid);
}

static int check_busy(const struct record_options *options, const struct stack_profile *profile,
		      const struct capture *capture, struct error *err)
{
	double window_ns = (double)(capture->finished_ns - capture->started_ns);
	double share = stack_profile_time(profile).ns / window_ns;
	auto_vec pid_list children = { 0 };
	pid_t pid = options->pid;

	if (share >= IDLE_SHARE_OF_CORE)
		return 0;
	if (!options->follow)
		target_list_children(pid, &children);
	return fail(
		err, -ENODATA,
		"%s (pid %d) is idle: it used under %g%% of a core in %s, so there is no busy function to choose. Put it under load, %sor " HOW_TO_NAME,
		capture->program, pid, 100 * IDLE_SHARE_OF_CORE, format_duration(window_ns).text,
		children.count ? "add --follow if its children do the work, " : "", pid, pid);
}

static int fail_none(const struct stack_profile *profile, pid_t pid, struct error *err)
{
	auto_free const struct sampled_function **ranked = stack_profile_rank(profile, BY_SELF);

	if (!ranked)
		return fail_no_memory(err);
	return fail(
		err, -ENODATA,
		"no busy function of process %d both returns often and can be probed; most of its time is in %s. 'uprof attach --pid %d --sample -d 5s' shows the whole profile; or " HOW_TO_NAME,
		pid, ranked[0]->name, pid, pid, pid);
}

static const struct captured_function *find_probed(const struct capture *capture,
						   const struct candidate *candidate)
{
	vec_for_each(function, &capture->functions)
		if (function->facts.address == candidate->sampled->address &&
		    function->facts.file &&
		    !strcmp(text_base_name(function->facts.file),
			    text_base_name(candidate->sampled->file)))
			return function;
	return NULL;
}

enum merit {
	MERIT_NONE,
	MERIT_TOO_SHORT,
	MERIT_PASSES_TIME_ON,
	MERIT_FULL,
};

static enum merit merit_of(const struct candidate *candidate, const struct capture *capture)
{
	const struct captured_function *function = find_probed(capture, candidate);
	double calls_while_sampling;

	/* Calls that end at a tail jump are seen, but have no time. */
	if (!function || function->statistics.wall.count < MIN_RETURNS)
		return MERIT_NONE;
	/* Probes slow a very hot function so much that its rate, below, hides how short it is. */
	if (figure_of(&function->statistics.wall, FIGURE_P50) <
	    MIN_COST_MULTIPLE * (double)function->facts.cost.in_row_ns)
		return MERIT_TOO_SHORT;
	calls_while_sampling = (double)function->calls_seen * SAMPLING_NS /
			       (double)function_armed_ns(capture, function);
	if (candidate->sampled->total.ns < SHORTEST_CALL_NS * calls_while_sampling)
		return MERIT_TOO_SHORT;
	return candidate->passes_time_on ? MERIT_PASSES_TIME_ON : MERIT_FULL;
}

static int pick(candidate_list *candidates, const struct capture *capture, struct choice *choice)
{
	for (enum merit merit = MERIT_FULL; merit > MERIT_NONE; merit--) {
		if (merit == MERIT_TOO_SHORT && choice->patterns.count)
			break;
		vec_for_each(candidate, candidates) {
			if (choice->patterns.count == MAX_CHOSEN ||
			    merit_of(candidate, capture) != merit)
				continue;
			if (vec_push(&choice->patterns, candidate->pattern))
				return -ENOMEM;
			candidate->pattern = NULL;
		}
	}
	return 0;
}

static int try_candidates(const struct record_options *options, candidate_list *candidates,
			  struct choice *choice, struct error *err)
{
	auto_cleanup(trial_close) struct trial trial = { 0 };
	struct record_options probing = trial_options(options, PROBING_NS);
	struct probe_request requests[MAX_CANDIDATES] = { 0 };
	int status;

	vec_for_each(candidate, candidates)
		requests[probing.request_count++].pattern = candidate->pattern;
	probing.requests = requests;
	probing.budget_percent = options->budget_percent;
	log_status("trying %zu function%s for %s, to see which return often", candidates->count,
		   candidates->count == 1 ? "" : "s", format_duration(PROBING_NS).text);
	status = trial_run(&trial, probing, choice->pidfd, err);
	status = check_alive(choice, options->pid, err) ?: status;
	if (!status && pick(candidates, &trial.capture, choice))
		return fail_no_memory(err);
	return status;
}

int choice_make(const struct record_options *options, struct choice *choice, struct error *err)
{
	auto_cleanup(trial_close) struct trial trial = { 0 };
	auto_cleanup(stack_profile_free) struct stack_profile profile = { 0 };
	auto_cleanup(candidates_free) candidate_list candidates = { 0 };
	struct record_options sampling = trial_options(options, SAMPLING_NS);
	const struct stack_query every_sample = { 0 };
	int status = target_check_proc(err);

	choice->pidfd = status ?: target_open(options->pid, err);
	if (choice->pidfd < 0)
		return choice->pidfd;
	log_status("no function was named, so sampling process %d for %s to find the busy ones",
		   options->pid, format_duration(SAMPLING_NS).text);
	sampling.sample_hz = SAMPLING_HZ;
	status = trial_run(&trial, sampling, choice->pidfd, err);
	status = check_alive(choice, options->pid, err) ?: status;
	if (!status)
		status = stack_profile_build(&profile, &trial.capture, 1, &every_sample, err);
	if (!status)
		status = check_busy(options, &profile, &trial.capture, err);
	if (!status)
		status = candidates_find(&profile, options->pid, options->returns, MAX_CANDIDATES,
					 &candidates, err);
	if (!status && candidates.count)
		status = try_candidates(options, &candidates, choice, err);
	return status || choice->patterns.count ? status : fail_none(&profile, options->pid, err);
}

void choice_free(struct choice *choice)
{
	vec_for_each(pattern, &choice->patterns)
		free(*pattern);
	vec_free(&choice->patterns);
	if (choice->pidfd > 0)
		close(choice->pidfd);
}
