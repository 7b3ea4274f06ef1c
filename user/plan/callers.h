/* SPDX-License-Identifier: MIT */
#pragma once

#include <stddef.h>

#include "plan/placement.h"

struct module;

/* Both append, and return 0 or -ENOMEM. */

/* The slots, or in a static program the functions, by which the file reaches these names. */
int find_gateways(const struct module *module, const char *const *names, size_t name_count,
		  address_list *gateways);

/*
 * The functions that seem to call or jump to any of `callees`, which may be slots, directly or by
 * way of the PLT. This scans bytes, so a few may not. `callees` gets sorted.
 */
int find_callers(const struct code *code, address_list *callees, address_list *callers);
