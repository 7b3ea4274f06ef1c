/* SPDX-License-Identifier: MIT */
#pragma once

#include "record/session/recorder.h"

/* Takes stack samples, unwinds them and hands them to the store. */
extern const struct recorder sampler_recorder;

/* The samples taken so far. */
uint64_t sampler_count(const struct sampler *sampler);
