/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdint.h>

#include "plan/module.h"
#include "plan/plan.h"
#include "plan/scope.h"

/* From best to worst. */
enum safety {
	SAFE_BY_PROOF,
	SAFE_WITH_C_LIBRARY, /* proven, unless a function of the C library is replaced */
	SAFE_AS_BOUND,	     /* proven, for the files that its imports are bound to now */
	SAFE_ON_EVIDENCE,
	SAFE_BUT_LOSSY, /* on evidence, but sites would give more rows */
	UNSAFE,
};

struct verdict {
	enum safety safety;
	char reason[320];
};

/*
 * Whether a uretprobe on the function can harm the target, after evidence_weigh(). Under
 * RETURNS_PROVEN, all that lacks a proof is unsafe. Returns 0 or -ENOMEM.
 */
int safety_judge(struct module *module, uint64_t address, const struct scope *scope,
		 const struct plan_options *options, struct verdict *verdict);

/* NULL, or what evidence weighed since then has against a function that was safe on `ground`. */
const char *safety_new_objection(struct module *module, uint64_t address, enum safety ground,
				 const struct plan_options *options);

/*
 * For a function that was proven, after mark_rebound_imports(): sets `verdict` to UNSAFE if the
 * proof rests on a marked import, else leaves it. Returns 0 or -ENOMEM.
 */
int safety_review_proof(struct module *module, uint64_t address, struct verdict *verdict);
