/* SPDX-License-Identifier: MIT */
#pragma once

#include "record/session/recorder.h"

/* Without a budget: warns once, when the probes take a tenth of the target's time. */
extern const struct recorder cost_warning_recorder;

/* A cost that a function's calls do not explain. Does nothing under a budget, which meters it. */
void cost_warning_add(struct session *session, size_t function, double cost_ns);
