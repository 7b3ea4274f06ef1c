/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdio.h>

#include "analysis/capture_set.h"

/*
 * `report --tree`, as text or JSON. A selection keeps the paths that pass through a function of it.
 */
int tree_print(FILE *to, const struct capture_set *set, bool json, struct error *err);
