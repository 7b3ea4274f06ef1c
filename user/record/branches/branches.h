/* SPDX-License-Identifier: MIT */
#pragma once

#include "record/session/recorder.h"

/* --branches: the recorder that chooses a source, drives it, and stores what it feeds. */
extern const struct recorder branches_recorder;
