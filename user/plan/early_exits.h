/* SPDX-License-Identifier: MIT */
#pragma once

#include "plan/code.h"
#include "plan/site.h"

#define MAX_EARLY_EXITS 64 /* in one function */

/*
 * Replaces sites on `ret` instructions, which the kernel single-steps, with SITE_EARLY_RETURN sites
 * where that is exact and cheaper. `sites` are those of one body, the entry first; none may be
 * another function's too. Returns how many it made, or -ENOMEM.
 */
int place_early_exits(struct code *code, bool on_goroutine, site_list *sites);
