/* SPDX-License-Identifier: MIT */
#pragma once

#include "base/intmap.h"
#include "plan/selection.h"

/*
 * Gives each selection a label that is a valid pattern for it and is not in `taken`, which it then
 * joins. Returns 0 or -ENOMEM.
 */
int assign_labels(selection_list *selections, const struct scope *scope, struct intmap *taken);
