/* SPDX-License-Identifier: MIT */
#pragma once

#include "cli/options.h"
#include "record/record.h"

/* For a `struct capture_settings`. */
extern const struct option_spec snapshot_options[];

/* Fills in the defaults, and checks the options against the others. */
int snapshot_options_complete(struct record_options *record, struct error *err);
