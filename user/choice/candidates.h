/* SPDX-License-Identifier: MIT */
#pragma once

#include "analysis/stack_profile.h"
#include "record/record.h"

/* A function that samples found, and that can be probed safely. */
struct candidate {
	const struct sampled_function *sampled;
	char *pattern;
	/* One callee has nearly all its time, so timing both would tell little more. */
	bool passes_time_on;
};

typedef VEC(struct candidate) candidate_list;

/* At most `most` of them, the most time first. They borrow from `profile`. */
int candidates_find(const struct stack_profile *profile, pid_t pid, enum return_policy returns,
		    size_t most, candidate_list *candidates, struct error *err);
void candidates_free(candidate_list *candidates);
