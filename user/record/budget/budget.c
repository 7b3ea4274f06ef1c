// SPDX-License-Identifier: MIT

/* The reader's part in keeping a budget: it puts probes back, and says what is happening. */

#include "record/budget/budget.h"

#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/log.h"
#include "record/budget/budget_section.h"
#include "record/governor/budget_pauses.h"
#include "record/governor/budget_state.h"
#include "record/probes/arming.h"
#include "record/processes/processes.h"
#include "record/rows/open_calls.h"

#define MAX_GROUPS 8192
/* A group may have two links, in each of several processes. */
#define DESCRIPTORS_PER_GROUP 4
#define MAX_CLOSING_THREADS 256
#define SWEEP_INTERVAL_NS (2 * NS_PER_SECOND)
#define MAX_GIVEN_UP_ANNOUNCED 10

static bool is_wanted(const struct record_options *options)
{
	return options->budget_percent > 0;
}

static size_t most_groups(void)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	return MIN(limit.rlim_cur / DESCRIPTORS_PER_GROUP, MAX_GROUPS);
}

static int open_budget(struct session *session, struct error *err)
{
	const struct calibration *calibration = &session->calibration;
	bool removes_slowly = session->link_kind == LINK_PERF_EVENT;
	struct governor_options options = {
		.share = session->options->budget_percent / 100,
		.link_kind = session->link_kind,
		.cold_latency_ns = (double)calibration->attach_ns,
	};
	struct budget *budget = calloc(1, sizeof(*budget));
	volatile struct meter *totals;
	bool lacks_idle_probe;
	int status;

	session->budget = budget;
	if (!budget)
		return fail_no_memory(err);
	budget->own_file = -1;
	if (session->options->shared_spending)
		options.spent_before = *session->options->shared_spending;
	lacks_idle_probe =
		!removes_slowly && calibration_idle_probe(&options.idle_probe, &budget->own_file);
	status = governor_open(&budget->governor, session->tracer, &options, err);
	if (status)
		return status;
	if (lacks_idle_probe || vec_reserve(&budget->pauses, MAX_LISTED_PAUSES))
		return fail_no_memory(err);
	budget->spare_groups = most_groups();
	totals = budget->governor.meter.totals;
	totals->return_ns = calibration_return_ns(calibration);
	totals->emulated_ns = calibration_hit_ns(calibration, true);
	totals->stepped_ns = calibration_hit_ns(calibration, false);
	if (!removes_slowly)
		closer_widen(session->closer, MAX_CLOSING_THREADS);
	else
		log_warning(
			"this kernel takes about 0.1 s to remove each probe, so --budget cannot be kept if a function is very hot; Linux 6.6.35 or 6.10 has no such delay");
	return 0;
}

static int start(struct session *session, struct error *err)
{
	(void)err;
	target_cpu_cores(&session->budget->cpu, session, monotonic_ns());
	return 0;
}

static int descriptor(const struct session *session)
{
	return session->budget->governor.due_event;
}

static int resume(struct session *session, uint32_t group, struct error *err)
{
	struct governor *governor = &session->budget->governor;

	vec_for_each(process, &session->processes) {
		int status = processes_contain_failure(
			session, (*process)->pid, arming_restore(session, *process, group, err),
			err);

		if (status)
			return status;
	}
	if (governor_resume(governor, group))
		vec_for_each(function, &governor->groups.items[group].functions)
			budget_book_pause(session, *function);
	return 0;
}

static void announce_first_pause(struct session *session)
{
	struct budget *budget = session->budget;

	for (size_t i = 0; i < session->functions.count && !budget->has_announced_pause; i++) {
		if (!budget_paused_since(session, i, 0))
			continue;
		budget->has_announced_pause = true;
		log_status("pausing %s to keep within --budget %g; its totals will be estimates",
			   plan_function(session->plan, i)->label,
			   session->options->budget_percent);
	}
}

/* Without the lock, as a log line can block; a value that is stale is seen next time. */
static void announce_trouble(struct session *session)
{
	struct budget *budget = session->budget;
	struct governor *governor = &budget->governor;

	if (!budget->has_announced_excess &&
	    governor->pacing.worst_share > governor->pacing.share) {
		budget->has_announced_excess = true;
		log_warning("cannot keep --budget %g: the probes could not be removed in time",
			    session->options->budget_percent);
	}
	for (size_t i = 0; i < governor->groups.count; i++) {
		struct group *group = &governor->groups.items[i];

		if (!governor->pacing.paces.items[i].is_given_up || group->is_announced ||
		    !group->functions.count)
			continue;
		group->is_announced = true;
		if (budget->given_up_announced++ < MAX_GIVEN_UP_ANNOUNCED)
			log_warning(
				"%s stays disarmed: %sremoving its probes again would cost more than --budget %g allows",
				plan_function(session->plan, group->functions.items[0])->label,
				group->has_lost_main_thread
					? "the target's main thread has exited, so "
					: "",
				session->options->budget_percent);
	}
}

static int run(struct session *session, int64_t now_ns, struct error *err)
{
	struct budget *budget = session->budget;
	struct governor *governor = &budget->governor;
	eventfd_t due;
	int status = 0;

	governor_set_cores(governor, target_cpu_cores(&budget->cpu, session, now_ns), now_ns);
	if (!budget_has_paused(session))
		return 0;
	announce_first_pause(session);
	announce_trouble(session);
	if (now_ns - budget->swept_ns > SWEEP_INTERVAL_NS) {
		budget->swept_ns = now_ns;
		open_calls_sweep_cut(session);
	}
	if (eventfd_read(governor->due_event, &due))
		return 0;
	for (uint32_t group = 0;
	     !status && (group = governor_take_due(governor, group)) != NO_GROUP; group++)
		status = resume(session, group, err);
	return status;
}

/* The next session starts with a cap for one core. */
static void pass_on_spending(const struct pacing *pacing, struct last_second *shared)
{
	*shared = pacing->spent;
	last_second_divide(shared, pacing->cores);
}

static void stop(struct session *session)
{
	governor_stop(&session->budget->governor);
	if (session->options->shared_spending)
		pass_on_spending(&session->budget->governor.pacing,
				 session->options->shared_spending);
	announce_trouble(session);
	vec_for_each(process, &session->processes)
		arming_reclaim_links(session, *process);
}

static void close_budget(struct session *session)
{
	struct budget *budget = take_pointer(session->budget);

	if (!budget)
		return;
	governor_close(&budget->governor);
	close_descriptor(&budget->own_file);
	target_cpu_free(&budget->cpu);
	vec_free(&budget->pauses);
	free(budget);
}

const struct recorder budget_recorder = {
	.is_wanted = is_wanted,
	.open = open_budget,
	.start = start,
	.descriptor = descriptor,
	.run = run,
	.stop = stop,
	.save = budget_save,
	.close = close_budget,
};
