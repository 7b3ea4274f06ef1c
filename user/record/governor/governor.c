// SPDX-License-Identifier: MIT
#include "record/governor/governor.h"

#include <string.h>
#include <sys/eventfd.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "base/clock.h"

/* A close waits for grace periods after its probes are out, and must hold up no other. */
#define MAX_CLOSING_THREADS 4096
#define FIRST_LATENCY_NS 1e6

static void unlock(pthread_mutex_t **lock)
{
	pthread_mutex_unlock(*lock);
}

/* Until the end of the scope. */
#define hold_lock(governor)                                                    \
	auto_cleanup(unlock) __attribute__((unused)) pthread_mutex_t *locked = \
		(pthread_mutex_lock(&(governor)->lock), &(governor)->lock)

/* The reader may be preempted while it holds the lock, so it borrows the governor's priority. */
static void create_lock(pthread_mutex_t *lock)
{
	pthread_mutexattr_t attributes;

	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
	if (pthread_mutex_init(lock, &attributes))
		pthread_mutex_init(lock, NULL);
	pthread_mutexattr_destroy(&attributes);
}

int governor_open(struct governor *governor, struct tracer *tracer,
		  const struct governor_options *options, struct error *err)
{
	int64_t now_ns = monotonic_ns();
	int status;

	*governor = (struct governor){
		.controls = tracer_controls(tracer),
		.closer = closer_create(),
		.tracer = tracer,
		.options = *options,
		.idle_closer = closer_create(),
		.pacing = { .share = options->share,
			    .cores = 1,
			    .spent = options->spent_before,
			    .latency_ns = FIRST_LATENCY_NS,
			    .cold_latency_ns = options->cold_latency_ns,
			    .random = { getpid(), now_ns >> 16, now_ns },
			    .stepped_ns = now_ns },
		.due_event = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
		.wake_event = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
	};
	create_lock(&governor->lock);
	if (governor->due_event < 0 || governor->wake_event < 0)
		return fail(err, -EMFILE,
			    "out of file descriptors for the budget; raise ulimit -n");
	if (!governor->closer || !governor->idle_closer)
		return fail_no_memory(err);
	closer_widen(governor->closer, MAX_CLOSING_THREADS);
	status = meter_open(tracer, &governor->meter, err);
	if (status)
		return status;
	governor->is_running = true;
	status = pthread_create(&governor->thread, NULL, governor_run, governor);
	if (!status)
		return 0;
	governor->is_running = false;
	return fail(err, -status,
		    "cannot start the thread that keeps the budget: %s; raise ulimit -u",
		    strerror(status));
}

void governor_stop(struct governor *governor)
{
	if (!governor->is_running)
		return;
	pthread_mutex_lock(&governor->lock);
	governor->is_running = false;
	pthread_mutex_unlock(&governor->lock);
	eventfd_write(governor->wake_event, 1);
	pthread_join(governor->thread, NULL);
	for (size_t i = 0; i < governor->groups.count; i++) {
		const struct pace *pace = &governor->pacing.paces.items[i];

		if (pace->is_sampled && pace->state != PACE_CUT)
			governor_cut(governor, i, monotonic_ns());
	}
}

void governor_close(struct governor *governor)
{
	governor_stop(governor);
	vec_for_each(group, &governor->groups) {
		vec_for_each(held, &group->held)
			closer_submit(governor->closer, &held->links);
		vec_free(&group->held);
		vec_free(&group->functions);
	}
	closer_free(governor->closer);
	closer_free(governor->idle_closer);
	probe_set_free(&governor->options.idle_probe);
	vec_free(&governor->groups);
	vec_free(&governor->times);
	vec_free(&governor->pacing.paces);
	vec_free(&governor->pacing.ranking);
	meter_close(&governor->meter);
	close_descriptor(&governor->due_event);
	close_descriptor(&governor->wake_event);
	pthread_mutex_destroy(&governor->lock);
}

int governor_add_group(struct governor *governor, function_list *functions, bool has_cycle)
{
	struct group group = { .has_cycle = has_cycle };
	size_t index = governor->groups.count;
	hold_lock(governor);

	vec_for_each(function, functions) {
		while (governor->times.count <= *function)
			if (vec_push(&governor->times, (struct armed_time){ 0 }))
				return -ENOMEM;
		group.spent_ns += governor->meter.gates[*function].spent_ns;
	}
	if (vec_reserve(&governor->groups, index + 1) ||
	    vec_reserve(&governor->pacing.ranking, index + 1) ||
	    vec_push(&governor->pacing.paces, (struct pace){ 0 }))
		return -ENOMEM;
	group.functions = *functions;
	*functions = (function_list){ 0 };
	governor->groups.items[governor->groups.count++] = group;
	governor->groups.items[index].settled_calls = governor_calls_unended(governor, index);
	return (int)index;
}

static void open_gate(struct governor *governor, size_t function, int64_t now_ns)
{
	volatile struct gate *gate = &governor->meter.gates[function];
	struct armed_time *time = &governor->times.items[function];

	if (!time->paused_since_ns)
		return;
	time->earlier_to_ns = time->last_to_ns;
	time->last_from_ns = time->paused_since_ns;
	time->last_to_ns = now_ns;
	time->paused_since_ns = 0;
	time->entered_at_resume = gate->entered;
	if (gate->whole_since_ns == PROBES_ARE_OUT)
		gate->whole_since_ns = now_ns;
	gate->is_closed = false;
}

bool governor_release_function(struct governor *governor, uint32_t index, size_t function)
{
	struct group *group = &governor->groups.items[index];
	hold_lock(governor);
	bool was_paused = governor->times.items[function].paused_since_ns;

	group->spent_ns = 0;
	for (size_t i = group->functions.count; i-- > 0;) {
		if (group->functions.items[i] == function)
			group->functions.items[i] =
				group->functions.items[--group->functions.count];
		else
			group->spent_ns +=
				governor->meter.gates[group->functions.items[i]].spent_ns;
	}
	open_gate(governor, function, monotonic_ns());
	return was_paused;
}

void governor_set_cores(struct governor *governor, double cores, int64_t now_ns)
{
	hold_lock(governor);

	governor->pacing.cores = cores;
	governor->cores_known_ns = now_ns;
}

bool governor_wants_probes(struct governor *governor, uint32_t group)
{
	hold_lock(governor);

	return governor->pacing.paces.items[group].state != PACE_CUT;
}

static void total_removal_cost(struct governor *governor, uint32_t group)
{
	struct pace *pace = &governor->pacing.paces.items[group];

	pace->removal_ns = 0;
	pace->removes_slowly = false;
	vec_for_each(held, &governor->groups.items[group].held) {
		pace->removal_ns += held->cost_ns;
		pace->removes_slowly |= held->are_perf_events;
	}
}

void governor_hold(struct governor *governor, uint32_t index, struct held_links held)
{
	struct group *group = &governor->groups.items[index];
	const struct pace *pace = &governor->pacing.paces.items[index];
	hold_lock(governor);

	if (pace->is_sampled)
		governor_charge(governor, index, held.cost_ns);
	if (pace->state != PACE_CUT && !vec_push(&group->held, held)) {
		total_removal_cost(governor, index);
		return;
	}
	/* Without memory too: links that it does not hold could break the budget. */
	if (pace->state == PACE_ARMED)
		governor_pause(governor, index, monotonic_ns());
	if (pace->state != PACE_CUT)
		governor_cut(governor, index, monotonic_ns());
	group->is_due = false;
	closer_submit(governor->closer, &held.links);
}

static struct held_links *find_held(struct governor *governor, uint32_t group, uint64_t holder)
{
	vec_for_each(held, &governor->groups.items[group].held)
		if (held->holder == holder)
			return held;
	return NULL;
}

bool governor_holds(struct governor *governor, uint32_t group, uint64_t holder)
{
	hold_lock(governor);

	return find_held(governor, group, holder) != NULL;
}

void governor_hand_back(struct governor *governor, uint32_t index, uint64_t holder,
			descriptor_list *links)
{
	struct group *group = &governor->groups.items[index];
	hold_lock(governor);
	struct held_links *held = find_held(governor, index, holder);

	if (!held)
		return;
	*links = held->links;
	*held = group->held.items[--group->held.count];
	total_removal_cost(governor, index);
}

uint32_t governor_take_due(struct governor *governor, uint32_t from_group)
{
	hold_lock(governor);

	for (uint32_t i = from_group; i < governor->groups.count; i++) {
		struct pace *pace = &governor->pacing.paces.items[i];

		if (!governor->groups.items[i].is_due)
			continue;
		governor->groups.items[i].is_due = false;
		if (pace->state == PACE_CUT)
			pacing_enter(&governor->pacing, pace, PACE_RESTORING, monotonic_ns());
		return i;
	}
	return NO_GROUP;
}

bool governor_resume(struct governor *governor, uint32_t index)
{
	struct pace *pace = &governor->pacing.paces.items[index];
	struct group *group = &governor->groups.items[index];
	hold_lock(governor);
	int64_t now_ns = monotonic_ns();

	if (pace->state == PACE_CUT)
		return false;
	if (pace->state == PACE_RESTORING)
		group->settled_calls = governor_calls_unended(governor, index);
	vec_for_each(function, &group->functions)
		open_gate(governor, *function, now_ns);
	group->is_due = false;
	group->sample_from_ns = now_ns;
	group->sample_to_ns = now_ns + pacing_burst_ns(pace);
	group->sample_spent_ns = governor->meter.totals->spent_ns;
	group->sample_weight = pace->pause_weight_ns;
	pacing_enter(&governor->pacing, pace, PACE_ARMED, now_ns);
	eventfd_write(governor->wake_event, 1);
	return true;
}

void governor_give_up(struct governor *governor, uint32_t index)
{
	struct pace *pace = &governor->pacing.paces.items[index];
	hold_lock(governor);

	pace->is_given_up = true;
	governor->groups.items[index].has_lost_main_thread = true;
	if (pace->state != PACE_CUT)
		governor_cut(governor, index, monotonic_ns());
}
