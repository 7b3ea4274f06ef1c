/* SPDX-License-Identifier: MIT */
#pragma once

#include "cli/options.h"
#include "record/record.h"

extern const struct option_spec counter_options[];

/* Call it once the options have their requests. */
int counter_options_check(const struct record_options *options, struct error *err);
