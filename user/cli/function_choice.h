/* SPDX-License-Identifier: MIT */
#pragma once

#include "analysis/capture_set.h"
#include "output/phrase.h"

/*
 * Merges the functions of an open set that `option` chooses, or all if there are no patterns. A
 * pattern that is a label chooses that function alone. Fails if a pattern matches nothing.
 */
int function_choice_merge(struct capture_set *set, const struct name_patterns *choice,
			  const char *option, struct error *err);

/* The labels of the merged functions, for a sentence. */
struct phrase function_choice_labels(const struct capture_set *set);
