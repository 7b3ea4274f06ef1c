/* SPDX-License-Identifier: MIT */
#pragma once

#include "record/edges/branch_source.h"

/* Branches from Intel BTS: every thread is traced all the time, and its calls are cut out. */
extern const struct branch_source bts_source;

/* Whether it can work here. The error says why not. */
int bts_source_check(const struct branch_options *options, struct error *err);
