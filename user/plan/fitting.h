/* SPDX-License-Identifier: MIT */
#pragma once

#include "plan/sampling.h"
#include "plan/selection.h"

/* Compiles for each new function those of its queries that fit it. */

/* Kept from one function to the next. Start with all zeroes but the first two members. */
struct fitting {
	const selection_list *selections;
	struct pattern *patterns; /* by the index of their query; each is told of its misfits */

	const struct module *module; /* whose DWARF was read last */
	struct signatures signatures;
	bool has_signatures;
	struct error why_none;
};

/*
 * Drops from the selection's queries those that do not fit, and sets its `compiled` and `misfits`.
 * Returns 0 or -ENOMEM.
 */
int fit_queries(struct fitting *fitting, struct selection *selection);
void fitting_free(struct fitting *fitting);

/* Fails with -EINVAL if the query, though it names nothing of a function's, could fit none. */
int fit_any_function(const struct query *query, struct error *err);
