/* SPDX-License-Identifier: MIT */
#pragma once

#include "base/intmap.h"
#include "plan/match.h"
#include "plan/placement.h"
#include "plan/sampling.h"

/* One function to be: the first match that led to a body. */
struct selection {
	struct match match;
	address_list bodies; /* one; for an IFUNC, each implementation that may be in use */
	char *label;

	query_list queries;
	struct compiled compiled;
	VEC(char *) misfits; /* why each query that was dropped does not fit */
};

typedef VEC(struct selection) selection_list;

void selections_free(selection_list *selections);

/*
 * Appends a selection for each body that no match has claimed before. Claims are numbered on from
 * `first_claim`, in the order of the selections, and are kept in the modules. Returns 0 or -ENOMEM.
 */
int select_bodies(const match_list *matches, const struct scope *scope, size_t first_claim,
		  selection_list *selections);

/* The claim on the function, or on the IFUNC whose resolver is, at that address. */
bool find_claim(const struct module *module, uint64_t address, bool is_ifunc, size_t *claim);

static inline bool match_is_ifunc(const struct match *match)
{
	return match->symbol && match->symbol->ifunc;
}
