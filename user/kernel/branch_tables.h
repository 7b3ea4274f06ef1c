/* SPDX-License-Identifier: MIT */
#pragma once

#include "bpf/branch_events.h"
#include "kernel/tracer.h"

/* The maps of the probes on branches. Functions that return int give 0 or a negative errno. */

int branch_tables_set_computed(struct tracer *tracer, uint32_t probe,
			       const struct computed_branch *branch);
int branch_tables_share_site(struct tracer *tracer, struct shared_site site,
			     union branch_cookie cookie);
int branch_tables_add_callee(struct tracer *tracer, struct code_address entry);

volatile struct branch_controls *branch_tables_controls(const struct tracer *tracer);
