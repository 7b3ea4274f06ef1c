/* SPDX-License-Identifier: MIT */
#pragma once

#include "cli/capture_options.h"

/* `attach --pid` with nothing to record: uprof chooses the functions. Returns an exit status. */
int attach_unguided(struct capture_settings *settings);
