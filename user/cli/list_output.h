/* SPDX-License-Identifier: MIT */
#pragma once

#include "plan/plan.h"

/* What `uprof list` prints, to standard output. */
void list_print_table(const struct plan *plan);
int list_print_json(const struct plan *plan, struct error *err);
