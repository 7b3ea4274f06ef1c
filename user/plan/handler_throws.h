/* SPDX-License-Identifier: MIT */
#pragma once

#include "plan/call_graph.h"

/* Returns 1 if one of these signal handlers may unwind what it interrupted, 0, or -ENOMEM. */
int handlers_may_unwind(const node_list *handlers, const struct scope *scope);
