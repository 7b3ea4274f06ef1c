/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/recording.h"
#include "kernel/links.h"
#include "plan/plan.h"

struct session;

struct calibration {
	struct probe_cost costs[2][2]; /* by return method, then by whether the entry is emulated */
	descriptor_list links;
};

/* Probes empty functions of uprof's own with the real programs. Call it before arming a target. */
int calibration_measure(struct session *session, struct error *err);

struct probe_cost calibration_cost_of(const struct calibration *calibration,
				      const struct planned_function *function);
