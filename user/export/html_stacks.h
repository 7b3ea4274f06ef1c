/* SPDX-License-Identifier: MIT */
#pragma once

#include <jansson.h>

#include "analysis/stack_profile.h"

/* What html/stacks.js draws: a new reference, or NULL without memory. */
json_t *html_stacks_json(const struct stack_profile *profile);
