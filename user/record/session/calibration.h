/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/recording.h"
#include "kernel/links.h"
#include "plan/plan.h"

struct session;

struct calibration {
	struct probe_cost costs[2][2]; /* by return method, then by whether the entry is emulated */
	struct probe_cost fast_sites;  /* where no site is single-stepped */
	/* Under a budget: the cost of a uretprobe's call that is not taken, by the same index. */
	int64_t untaken_ns[2];
	int64_t attach_ns; /* the longest that placing probes took */
	descriptor_list links;
};

/* Probes empty functions of uprof's own with the real programs. Call it before arming a target. */
int calibration_measure(struct session *session, struct error *err);

/* Of a call that leaves by the function's dearest exit. */
struct probe_cost calibration_cost_of(const struct calibration *calibration,
				      const struct planned_function *function);

/* Weighs the function's exits by how often its rows so far took each. */
struct probe_cost calibration_mean_cost(const struct session *session, size_t function);

/* The costs of single traps, for a budget's meter. */
uint32_t calibration_hit_ns(const struct calibration *calibration, bool emulated);
uint32_t calibration_entry_ns(const struct calibration *calibration,
			      const struct planned_function *function);
uint32_t calibration_return_ns(const struct calibration *calibration);

/* A probe in uprof itself that is never hit. The caller frees both, after failure too. */
int calibration_idle_probe(struct probe_set *set, int *own_file);
