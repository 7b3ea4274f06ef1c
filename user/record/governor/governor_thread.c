// SPDX-License-Identifier: MIT

/* The governor's thread: reads the meter, and carries out the orders to pause and to cut. */

#include <math.h>
#include <poll.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "record/governor/governor.h"

/* A reading of the target's CPU time that is older than this no longer widens the cap. */
#define CORES_VALID_NS NS_PER_SECOND
/* Shorter than any grace period. */
#define WARM_NS NS_PER_MS
#define AT_ONCE (-1)
#define SHORTEST_SLICE_NS (100 * NS_PER_US)

/* The first version of the kernel's struct sched_attr, which glibc declares only from 2.41. */
struct scheduling {
	uint32_t size;
	uint32_t policy;
	uint64_t flags;
	int32_t nice;
	uint32_t priority;
	uint64_t runtime_ns;
	uint64_t deadline_ns;
	uint64_t period_ns;
};

/* The threads that close its links inherit this. A short slice wakes sooner from Linux 6.12. */
static void ask_to_wake_promptly(void)
{
	struct scheduling real_time = { sizeof(real_time), SCHED_FIFO, .priority = 1 };
	struct scheduling fair = { sizeof(fair), SCHED_OTHER, .nice = nice(0),
				   .runtime_ns = SHORTEST_SLICE_NS };

	if (syscall(SYS_sched_setattr, 0, &real_time, 0))
		syscall(SYS_sched_setattr, 0, &fair, 0);
	prctl(PR_SET_TIMERSLACK, 1);
	prctl(PR_SET_NAME, "uprof budget");
}

uint64_t governor_calls_unended(const struct governor *governor, uint32_t group)
{
	uint64_t calls = 0;

	vec_for_each(function, &governor->groups.items[group].functions) {
		const volatile struct gate *gate = &governor->meter.gates[*function];
		uint64_t ended = gate->ended;

		calls += gate->entered - ended;
	}
	return calls;
}

void governor_charge(struct governor *governor, uint32_t group, double cost_ns)
{
	const function_list *functions = &governor->groups.items[group].functions;

	governor->pacing.paces.items[group].unbooked_ns += cost_ns;
	vec_for_each(function, functions)
		governor->times.items[*function].switching_ns += cost_ns / (double)functions->count;
}

static void end_sample(struct governor *governor, struct group *group, int64_t now_ns)
{
	double length_ns = (double)MAX(now_ns - group->sample_from_ns, 1);
	double spent_ns = (double)(governor->meter.totals->spent_ns - group->sample_spent_ns);

	if (!group->sample_from_ns)
		return;
	group->sample_from_ns = 0;
	vec_for_each(function, &group->functions) {
		struct armed_time *time = &governor->times.items[*function];
		uint64_t calls = governor->meter.gates[*function].entered - time->entered_at_resume;

		armed_time_add_sample(time, (double)calls / length_ns,
				      fmin(spent_ns / length_ns, 1), group->sample_weight);
	}
}

static void void_cycles(struct governor *governor)
{
	governor->meter.totals->void_cycles = governor->controls->iterations;
}

void governor_pause(struct governor *governor, uint32_t index, int64_t now_ns)
{
	struct pace *pace = &governor->pacing.paces.items[index];
	struct group *group = &governor->groups.items[index];

	governor->meter.totals->has_paused = true;
	vec_for_each(function, &group->functions) {
		volatile struct gate *gate = &governor->meter.gates[*function];
		struct armed_time *time = &governor->times.items[*function];

		__atomic_store_n(&time->paused_since_ns, now_ns, __ATOMIC_SEQ_CST);
		gate->was_closed = true;
		gate->is_closed = true;
		time->rate_at_pause = pace->instant_rate * (double)gate->entered /
				      (double)MAX(group->spent_ns, 1);
		time->share_at_pause = governor->pacing.instant_rate;
	}
	end_sample(governor, group, now_ns);
	if (group->has_cycle)
		void_cycles(governor);
	pacing_enter(&governor->pacing, pace, PACE_DRAINING, now_ns);
}

void governor_cut(struct governor *governor, uint32_t index, int64_t now_ns)
{
	struct pace *pace = &governor->pacing.paces.items[index];
	struct group *group = &governor->groups.items[index];

	vec_for_each(function, &group->functions) {
		volatile struct gate *gate = &governor->meter.gates[*function];

		gate->whole_since_ns = PROBES_ARE_OUT;
		gate->void_steps = governor->controls->iterations;
	}
	/* Again for a cycle, as one may have begun just as the gate closed. */
	if (group->has_cycle)
		void_cycles(governor);
	group->is_due = false;
	pacing_enter(&governor->pacing, pace, PACE_CUT, now_ns);
	governor_charge(governor, index, pace->removal_ns);
	vec_for_each(held, &group->held)
		closer_submit(governor->closer, &held->links);
	group->held.count = 0;
}

static void read_group(struct governor *governor, uint32_t index, int64_t now_ns)
{
	struct pace *pace = &governor->pacing.paces.items[index];
	struct group *group = &governor->groups.items[index];
	double unmetered_ns =
		pacing_unmetered_rate(pace) * (double)(now_ns - governor->pacing.stepped_ns);
	uint64_t spent_ns = 0;

	vec_for_each(function, &group->functions)
		spent_ns += governor->meter.gates[*function].spent_ns;
	pace->unbooked_ns += (double)(spent_ns - group->spent_ns);
	if (unmetered_ns > (double)(spent_ns - group->spent_ns))
		governor_charge(governor, index,
				unmetered_ns - (double)(spent_ns - group->spent_ns));
	group->spent_ns = spent_ns;
	if (pace->state == PACE_DRAINING)
		pace->has_open_calls = (int64_t)(governor_calls_unended(governor, index) -
						 group->settled_calls) > 0;
}

static bool is_warm(const struct governor *governor, int64_t now_ns)
{
	return !governor->options.idle_probe.offsets.count ||
	       now_ns - governor->warmed_ns < WARM_NS;
}

static void warm_up(struct governor *governor)
{
	const struct governor_options *options = &governor->options;
	int64_t start_ns = monotonic_ns();
	descriptor_list links = { 0 };
	struct error ignored;

	pthread_mutex_unlock(&governor->lock);
	links_attach(governor->tracer, options->link_kind, getpid(), &options->idle_probe, &links,
		     &ignored);
	closer_submit(governor->idle_closer, &links);
	pthread_mutex_lock(&governor->lock);
	governor->warmed_ns = monotonic_ns();
	governor->pacing.cold_latency_ns = fmax(governor->pacing.cold_latency_ns * 0.99,
						(double)(governor->warmed_ns - start_ns));
}

static void carry_out(struct governor *governor, uint32_t index, int64_t now_ns)
{
	struct group *group = &governor->groups.items[index];
	struct pacing *pacing = &governor->pacing;
	enum pace_order order = pacing->paces.items[index].order;

	if (order == ORDER_PAUSE)
		governor_pause(governor, index, now_ns);
	else if (order == ORDER_CUT && !is_warm(governor, now_ns))
		pacing->expects_cut = true;
	else if (order == ORDER_CUT)
		governor_cut(governor, index, now_ns);
	else if (group->sample_from_ns && now_ns >= group->sample_to_ns)
		end_sample(governor, group, now_ns);
	else if (group->sample_from_ns)
		pacing->step_at_ns = MIN(pacing->step_at_ns, group->sample_to_ns);
	if (order == ORDER_RESUME && !group->is_due)
		eventfd_write(governor->due_event, 1);
	group->is_due = order == ORDER_RESUME;
}

/* Returns how long to sleep, unless an alarm comes. */
static int64_t step(struct governor *governor)
{
	volatile struct meter *totals = governor->meter.totals;
	bool is_removing = !closer_is_idle(governor->closer);
	struct pacing *pacing = &governor->pacing;
	uint64_t spent_ns = totals->spent_ns;
	int64_t now_ns = monotonic_ns();

	meter_clear_alarms(&governor->meter);
	if (now_ns - governor->cores_known_ns > CORES_VALID_NS)
		pacing->cores = 1;
	for (size_t i = 0; i < governor->groups.count; i++)
		read_group(governor, i, now_ns);
	pacing_step(pacing, now_ns, is_removing);
	for (size_t i = 0; i < governor->groups.count; i++)
		carry_out(governor, i, now_ns);
	if (pacing->expects_cut && !is_warm(governor, now_ns)) {
		warm_up(governor);
		return AT_ONCE;
	}
	/* An alarm that has been passed already would never ring. */
	spent_ns += (uint64_t)pacing->step_after_ns + 1;
	__atomic_store_n(&totals->alarm_at_ns, spent_ns, __ATOMIC_SEQ_CST);
	return totals->spent_ns >= spent_ns ? 0 : MAX(pacing->step_at_ns - monotonic_ns(), 0);
}

void *governor_run(void *argument)
{
	struct governor *governor = argument;
	struct pollfd sources[] = { { .fd = governor->meter.alarms.fd, .events = POLLIN },
				    { .fd = governor->wake_event, .events = POLLIN } };

	ask_to_wake_promptly();
	pthread_mutex_lock(&governor->lock);
	while (governor->is_running) {
		const struct timespec wait = { .tv_nsec = step(governor) };
		eventfd_t wakes;

		if (wait.tv_nsec == AT_ONCE)
			continue;
		pthread_mutex_unlock(&governor->lock);
		if (ppoll(sources, ARRAY_SIZE(sources), &wait, NULL) > 0 && sources[1].revents)
			eventfd_read(governor->wake_event, &wakes);
		pthread_mutex_lock(&governor->lock);
	}
	step(governor);
	pthread_mutex_unlock(&governor->lock);
	return NULL;
}
