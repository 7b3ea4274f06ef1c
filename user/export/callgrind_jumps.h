/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdio.h>

#include "analysis/edge_set.h"

/*
 * Adds to a profile whose positions are `instr line` and whose functions are in the file `???`.
 * Returns 0 or -ENOMEM.
 */
int callgrind_print_jumps(FILE *to, const struct edge_set *set);
