/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vec.h"
#include "plan/body.h"
#include "plan/code.h"
#include "plan/site.h"

/*
 * Where a function's probes go. Reasons and warnings are constant strings that start in lower case.
 */

struct placement_options {
	register_set preserved; /* must still hold their entry values at the entry site */
	bool preserves_memory;	/* likewise, all but the function's own frame */
	bool times_accesses;	/* the entry passes a use of a pointer only if it must */
	/*
	 * The target may use a shadow stack, which the kernel's emulation of a call leaves behind.
	 */
	bool shadow_stack;
};

struct method_placement {
	const char *unavailable; /* NULL, or why this method cannot be used; then it has no sites */
	site_list sites;	 /* the entry first; yours to take */
	bool fast;		 /* no site is single-stepped */
};

struct placement {
	/* NULL, or why the function cannot be traced. If NULL, at least one method is available. */
	const char *refusal;
	struct method_placement by_uretprobe; /* as far as placement goes: it may still be unsafe */
	struct method_placement by_sites;
	const char *sites_warning; /* NULL, or what the user should know about rows by sites */
	bool on_goroutine;
};

/*
 * Places the probes of the function at `address`, by both methods. For an IFUNC, pass each
 * implementation. Returns 0, even for a refusal, or -ENOMEM. Free the placement either way.
 */
int place_function(struct code *code, uint64_t address, const struct placement_options *options,
		   struct placement *placement);
void placement_free(struct placement *placement);

typedef VEC(uint64_t) address_list;

/* Appends each function that the IFUNC resolver may choose, once. Returns 0 or -ENOMEM. */
int ifunc_candidates(const struct code *code, uint64_t resolver, address_list *candidates);
