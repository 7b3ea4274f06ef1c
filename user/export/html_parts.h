/* SPDX-License-Identifier: MIT */
#pragma once

#include <jansson.h>

#include "analysis/stack_profile.h"

/* What the scripts in html/ draw. Each gives the caller a new reference, unless it fails. */

/* The capture's facts, notes and functions, in an object to which the other parts are added. */
int html_functions_build(const struct capture *capture, json_t **data, struct error *err);
int html_flame_build(const struct capture *capture, json_t **flame, struct error *err);
int html_states_build(const struct capture *capture, json_t **states, struct error *err);
/* NULL when memory runs out. */
json_t *html_stacks_json(const struct stack_profile *profile);
