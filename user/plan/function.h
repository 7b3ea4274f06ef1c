/* SPDX-License-Identifier: MIT */
#pragma once

#include "plan/placement.h"
#include "plan/plan.h"
#include "plan/safety.h"
#include "plan/selection.h"

/* A selection with its method and probes, or with the reason why it has none. */
struct function {
	struct planned_function planned;
	struct skipped_function skipped;
	bool is_skipped;

	struct module *module;
	const struct symbol *symbol; /* or NULL */
	address_list bodies;
	char *label;
	char *reason;
	enum safety ground;   /* of a uretprobe that later code can take away; else UNSAFE */
	bool has_final_exits; /* early ones have been sought */
	query_list queries;   /* those that match it and fit it */

	/* For METHOD_SITES; the sites move to `planned` when that becomes the method. */
	struct method_placement by_sites;
	const char *sites_warning;
};

struct function_options {
	const struct plan_options *plan;
	const struct scope *scope;
};

/* Takes the selection's label, bodies, queries and sampling. Returns 0 or -ENOMEM. Free the
 * function either way. */
int function_plan(struct function *function, struct selection *selection,
		  const struct function_options *options);
void function_free(struct function *function);

/* NULL, or what evidence that has been weighed since has against its uretprobe. */
const char *function_objection(const struct function *function, const struct plan_options *options);

/* Sets `verdict` to UNSAFE if a new binding has undone its proof. Returns 0 or -ENOMEM. */
int function_review_imports(const struct function *function, struct verdict *verdict);

/* Both return 0 or -ENOMEM. */
int function_revoke_uretprobe(struct function *function, const char *reason);
PRINTF_LIKE(2, 3) int function_warn(struct function *function, const char *format, ...);
