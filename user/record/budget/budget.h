/* SPDX-License-Identifier: MIT */
#pragma once

#include "record/session/recorder.h"

/* --budget: starts the governor, puts back the probes that it took out, and stores the pauses. */
extern const struct recorder budget_recorder;
