/* SPDX-License-Identifier: MIT */
#pragma once

#include "analysis/edge_set.h"
#include "export/callgrind_writer.h"

/* Adds to a profile whose positions are `instr line` and whose functions are in the file `???`. */
void callgrind_print_jumps(struct callgrind_writer *out, const struct edge_set *set);
