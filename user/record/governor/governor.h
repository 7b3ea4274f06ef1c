/* SPDX-License-Identifier: MIT */
#pragma once

#include <pthread.h>

#include "kernel/closer.h"
#include "kernel/meter.h"
#include "record/governor/armed_time.h"
#include "record/governor/pacing.h"
#include "record/session/session.h"

/*
 * Keeps a budget, on a thread of its own: a hot function spends a second's worth in milliseconds,
 * and the reader may be busy for much longer. That thread pauses groups of functions and closes
 * their links. The reader's thread, which calls all that follows, puts them back when asked.
 * A group is known by its `index`.
 */

#define NO_GROUP UINT32_MAX

struct held_links {
	uint64_t holder;
	descriptor_list links;
	double cost_ns; /* of placing them */
	bool are_perf_events;
};

struct group {
	function_list functions;
	VEC(struct held_links) held;
	bool has_cycle;
	bool is_due; /* for resuming */
	/* Only the reader uses these two. */
	bool is_announced; /* as given up */
	bool has_lost_main_thread;
	uint64_t spent_ns;
	uint64_t settled_calls; /* entered and not ended when its probes were last put back */

	/* The sample of its rate that a resumption takes. */
	int64_t sample_from_ns; /* 0 if none is being taken */
	int64_t sample_to_ns;
	uint64_t sample_spent_ns;
	double sample_weight;
};

struct governor_options {
	double share;
	struct last_second spent_before;
	/*
	 * Removing a probe first takes a lock of the kernel's, which on most kernels costs a grace
	 * period unless it was taken within the last. The program is gone by then, so the meter
	 * would miss that wait. Placing `idle_probe`, which is never hit, does the waiting instead.
	 */
	struct probe_set idle_probe; /* it becomes the governor's; empty with perf events */
	enum link_kind link_kind;
	double cold_latency_ns; /* a first guess at that wait */
};

struct governor {
	/* Held to change any of this, and by the governor's thread to read it too. */
	pthread_mutex_t lock;
	struct meter_view meter;
	const volatile struct controls *controls;
	struct closer *closer;
	struct tracer *tracer;
	struct governor_options options;
	struct closer *idle_closer;
	int64_t warmed_ns;
	struct pacing pacing;
	VEC(struct group) groups;     /* numbered as the paces */
	VEC(struct armed_time) times; /* by function */
	int64_t cores_known_ns;

	int due_event; /* readable when a group has fallen due */
	int wake_event;
	pthread_t thread;
	bool is_running;
};

/* Close it after a failure too; that closes the links it still holds. */
int governor_open(struct governor *governor, struct tracer *tracer,
		  const struct governor_options *options, struct error *err);
void governor_close(struct governor *governor);

/* Ends the thread, and takes out the probes of every group that is armed only in bursts. */
void governor_stop(struct governor *governor);

/* Takes the list, whose functions must be armed and in no group. Returns its number or -ENOMEM. */
int governor_add_group(struct governor *governor, function_list *functions, bool has_cycle);

/* Takes a function out of its group, and arms it. Returns whether it was paused. */
bool governor_release_function(struct governor *governor, uint32_t index, size_t function);

void governor_set_cores(struct governor *governor, double cores, int64_t now_ns);

/* False while its probes must be out. */
bool governor_wants_probes(struct governor *governor, uint32_t group);

/* Takes the links, and may close them at any time. `holder` is a number not yet in use. */
void governor_hold(struct governor *governor, uint32_t index, struct held_links held);
bool governor_holds(struct governor *governor, uint32_t group, uint64_t holder);
/* Gives back those that it has not closed. `links` must be empty. */
void governor_hand_back(struct governor *governor, uint32_t index, uint64_t holder,
			descriptor_list *links);

/* Resuming: the next group that is due, or NO_GROUP; then its links; then its gates. */
uint32_t governor_take_due(struct governor *governor, uint32_t from_group);
/* False if it had to be cut again meanwhile. */
bool governor_resume(struct governor *governor, uint32_t index);

/* Instead of resuming it, now or ever, as one of its processes has lost its main thread. */
void governor_give_up(struct governor *governor, uint32_t index);

/* The governor's thread, and what both threads do, with the lock held. */
void *governor_run(void *argument);
void governor_cut(struct governor *governor, uint32_t index, int64_t now_ns);
void governor_pause(struct governor *governor, uint32_t index, int64_t now_ns);
void governor_charge(struct governor *governor, uint32_t group, double cost_ns);
uint64_t governor_calls_unended(const struct governor *governor, uint32_t group);
