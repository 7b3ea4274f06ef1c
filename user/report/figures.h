/* SPDX-License-Identifier: MIT */
#pragma once

#include <jansson.h>

#include "analysis/figures.h"

/* How a distribution's figures are named, in text and in JSON. */
extern const char *const figure_titles[FIGURE_COUNT];
/* A new reference, or NULL when memory runs out. */
json_t *distribution_figures_json(const struct distribution *distribution);
