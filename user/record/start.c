// SPDX-License-Identifier: MIT

/* From options to live probes: plan, claim the output, load, calibrate, attach, arm. */

#include <string.h>
#include <sys/resource.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/log.h"
#include "record/probes/arming.h"
#include "record/probes/functions.h"
#include "record/probes/overlaps.h"
#include "record/probes/overwrites.h"
#include "record/processes/adoption.h"
#include "record/processes/following.h"
#include "record/processes/processes.h"
#include "record/record.h"
#include "record/recorders.h"
#include "record/rows/programs.h"
#include "record/rows/spans.h"
#include "record/saving.h"
#include "record/target/command_traits.h"
#include "record/target/target.h"

/* Room for matches in code that comes later. */
#define SPARE_FUNCTIONS 1024
#define SPARE_FUNCTIONS_FOR_GLOBS 131072

static int check_patterns(const struct session *session, struct error *err)
{
	int status = session->options->binary ? plan_check_patterns(session->plan, err)
					      : plan_check_patterns_so_far(session->plan, err);

	/* No later program would mend a wrong expression. */
	if (!status || status == -EINVAL || !session->options->await_matches)
		return status;
	log_status("waiting for a program that has every function asked for");
	log_debug("%s", err->message);
	return 0;
}

static int make_plan(struct session *session, struct error *err)
{
	const struct record_options *options = session->options;
	const struct plan_options plan_options = {
		.requests = options->requests,
		.request_count = options->request_count,
		.returns = options->returns,
		.kernel = record_kernel_traits(&session->features),
		.others = { overlaps_has_sites, session },
		.follows = options->follow,
		.times_accesses = options->counter_count,
		.keeps_returns = options->branches.source != BRANCHES_OFF,
	};
	int status = plan_create(&plan_options, &session->plan, err);

	if (status || options->command || !options->request_count)
		return status;
	if (options->binary)
		status = overwrites_check_no_writer(options->binary, err)
				 ?: plan_add_file(session->plan, options->binary, err);
	else
		status = plan_add_process(session->plan, options->pid, err);
	/* Descendants may hold the matches, and are planned as they are adopted. */
	return status || options->follow ? status : check_patterns(session, err);
}

static uint32_t choose_function_capacity(const struct session *session)
{
	const struct record_options *options = session->options;
	size_t capacity = plan_function_count(session->plan) + SPARE_FUNCTIONS;
	bool has_glob = false;

	for (size_t i = 0; i < options->request_count; i++)
		has_glob |= strpbrk(options->requests[i].pattern, "*?[") != NULL;
	capacity += options->request_count;
	if (has_glob && !options->binary)
		capacity +=
			options->follow ? SPARE_FUNCTIONS_FOR_GLOBS : SPARE_FUNCTIONS_FOR_GLOBS / 8;
	return capacity < MAX_FUNCTIONS ? capacity : MAX_FUNCTIONS - 1;
}

/* Perf events take a descriptor for each probe, and followed processes some each. */
static void raise_descriptor_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

static int load(struct session *session, struct error *err)
{
	const struct record_options *options = session->options;
	uint32_t capacity = choose_function_capacity(session);
	const struct tracer_options tracer_options = {
		.link_kind = session->link_kind,
		.every_process = options->binary != NULL,
		.follow_children = options->follow,
		.seccomp_blocks_uretprobe =
			record_kernel_traits(&session->features).seccomp_blocks_uretprobe &&
			options->returns != RETURNS_URETPROBE,
		.only_follows = !options->request_count,
		.sampling = programs_are_needed(options),
		.tracepoints = options->tracepoint_count,
		.probing_branches = options->branches.source == BRANCHES_AUTO ||
				    options->branches.source == BRANCHES_PROBES,
		.metering = options->budget_percent > 0,
		.counters = options->counters,
		.counter_count = options->counter_count,
		.slower_than_ns = options->slower_than_ns,
		/* The last number is the calibration's. */
		.function_capacity = capacity + 1,
		.buffer_bytes = options->buffer_bytes,
	};
	int status;

	session->function_capacity = capacity;
	session->closer = closer_create();
	session->recording = recording_create(&options->limits);
	if (!session->closer || !session->recording)
		return fail_no_memory(err);
	raise_descriptor_limit();
	status = spans_create(session, err);
	if (!status)
		status = tracer_open(&tracer_options, &session->tracer, err);
	if (!status && options->request_count)
		status = calibration_measure(session, err);
	return status ?: recorders_open(session, err);
}

static int attach_to_file(struct session *session, struct error *err)
{
	struct traced_process *everyone = processes_add(session, 0);
	int status = everyone ? functions_update(session, err) : fail_no_memory(err);

	if (status >= 0)
		status = arming_catch_up(session, everyone, err);
	if (status < 0)
		return status;
	log_status("%s every process that runs %s, now or later%s",
		   session->options->request_count ? "probing" : "tracing",
		   session->options->binary,
		   session->options->request_count
			   ? "; one that maps it as data, as 'git add' does, reads the probes too"
			   : "");
	return 0;
}

static int attach_to_process(struct session *session, int pidfd, struct error *err)
{
	pid_t pid = session->options->pid;
	int status = 0;

	session->target_pid = pid;
	/* If the pid has changed hands since it was planned, the pidfd tells. */
	if (!target_has_exited(pidfd))
		status = adoption_adopt(session, pid, err);
	if (status == -ESRCH || (!status && target_has_exited(pidfd)))
		return fail(
			err, -ESRCH,
			"process %d ended while uprof was attaching; 'uprof run' traces a program from its start",
			pid);
	return status || !session->options->follow ? status : check_patterns(session, err);
}

static int attach_to_command(struct session *session, bool *is_held, struct error *err)
{
	int status;

	session->target_pid = session->launch.pid;
	if (!processes_add(session, session->target_pid) ||
	    tables_add_process(session->tracer, session->target_pid, true))
		return fail_no_memory(err);
	status = launch_release(&session->launch, err);
	if (!status)
		status = following_await_command(session, is_held, err);
	if (session->target_has_ended)
		launch_wait(&session->launch, &session->signals);
	return status ? status : check_patterns(session, err);
}

/* Fails if no function's probes work; otherwise warns of those that do not. */
static int check_for_trouble(const struct session *session, struct error *err)
{
	size_t troubled = 0;

	vec_for_each(function, &session->functions)
		troubled += function->trouble != NULL;
	if (troubled && troubled == session->functions.count)
		return fail(err, -ENOTSUP, "%s: %s", plan_function(session->plan, 0)->label,
			    session->functions.items[0].trouble);
	for (size_t i = 0; i < session->functions.count; i++)
		if (session->functions.items[i].trouble)
			log_warning("%s: %s", plan_function(session->plan, i)->label,
				    session->functions.items[i].trouble);
	return 0;
}

static void arm(struct session *session)
{
	size_t count = session->functions.count, by_sites = 0;
	char target[32] = "";

	vec_for_each(function, &session->functions)
		by_sites += function->method == METHOD_SITES;
	if (session->target_pid)
		snprintf(target, sizeof(target), " (pid %d)", session->target_pid);
	session->started_realtime_ns = clock_ns(CLOCK_REALTIME);
	session->started_ns = monotonic_ns();
	session->events_whole_ns = session->started_ns;
	session->is_armed = true;
	tracer_controls(session->tracer)->armed = true;
	if (!session->options->request_count && session->options->tracepoint_count) {
		log_verbatim("armed %zu tracepoint%s, for the whole system",
			     session->options->tracepoint_count,
			     session->options->tracepoint_count == 1 ? "" : "s");
		return;
	}
	if (!session->options->request_count) {
		log_verbatim("armed in %s%s, timing no function", session->program, target);
		return;
	}
	log_verbatim("armed %zu function%s in %s%s: %zu by uretprobe, %zu by exit sites", count,
		     count == 1 ? "" : "s", session->program, target, count - by_sites, by_sites);
}

static int prepare(struct session *session, int *pidfd, struct error *err)
{
	const struct record_options *options = session->options;
	int status = target_check_proc(err);

	if (!status && options->pid && *pidfd < 0) {
		*pidfd = target_open(options->pid, err);
		status = *pidfd < 0 ? *pidfd : 0;
	}
	if (!status && options->command && command_copies_own_code(options->command))
		status = fail(
			err, -ENOTSUP,
			"%s makes the command copy its code, and the probes in the copy would kill it; run it without that",
			command_copies_own_code(options->command));
	if (!status)
		status = features_detect(&session->features, err);
	if (!status)
		status = features_require_tracing(&session->features, err);
	if (!status)
		status = make_plan(session, err);
	if (status)
		return status;
	session->link_kind = features_best_link(&session->features);
	record_name_program(options, session->program, sizeof(session->program));
	/* Until now a signal could simply end uprof, as there was nothing to finish or remove. */
	status = signals_hold(&session->signals, err);
	if (!status && options->command)
		status = launch_prepare(&session->launch, options->command, options->user,
					&session->signals, err);
	return status ? status
		      : capture_output_claim(options->output, session->program, &session->output,
					     err);
}

int record_start(const struct record_options *options, struct session **started, struct error *err)
{
	struct session *session = calloc(1, sizeof(*session));
	auto_close int pidfd = options->held_pidfd ?: -1;
	bool is_held = false;
	int status;

	*started = session;
	if (!session)
		return fail_no_memory(err);
	session->options = options;
	session->overlaps.target = overlaps_name_target(options);
	session->hooks.write_capture = saving_write_capture;
	session->signals.fd = -1;
	session->launch = (struct launch){ .channel = -1, .status = -1 };

	status = prepare(session, &pidfd, err);
	if (!status)
		status = load(session, err);
	if (!status && options->binary)
		status = attach_to_file(session, err);
	if (!status && options->pid)
		status = attach_to_process(session, pidfd, err);
	if (!status && options->command)
		status = attach_to_command(session, &is_held, err);
	if (!status)
		status = check_for_trouble(session, err) ?: recorders_start(session, err);
	if (status) {
		launch_abort(&session->launch);
		return status;
	}
	functions_announce_skipped(session);
	arm(session);
	if (is_held)
		launch_resume(&session->launch);
	return 0;
}
