/* SPDX-License-Identifier: MIT */
#pragma once

#include "record/recorder.h"

/* Takes stack samples, unwinds them and hands them to the store. */
extern const struct recorder sampler_recorder;
