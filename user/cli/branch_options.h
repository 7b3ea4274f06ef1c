/* SPDX-License-Identifier: MIT */
#pragma once

#include "cli/options.h"
#include "record/session/branch_options.h"

/* For a `struct capture_settings`. */
extern const struct option_spec branch_options[];

/* Checks what no one option can. */
int branch_options_check(const struct branch_options *options, struct error *err);
