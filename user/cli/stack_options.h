/* SPDX-License-Identifier: MIT */
#pragma once

#include "cli/options.h"

/* --sample and --unwind, for struct capture_settings. */
extern const struct option_spec stack_options[];
