/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/fields.h"
#include "capture/statistics.h"

/* A new reference, or NULL when memory runs out. */
json_t *statistics_to_json(const struct call_statistics *statistics);

/* The `flagged` object alone: each flag's name to its count. */
json_t *statistics_flags_to_json(const struct call_statistics *statistics);

/*
 * Checks the figures against each other and against `calls`; a fault is left in `fields`. Returns
 * 0 or -ENOMEM. The caller frees `statistics` either way.
 */
int statistics_from_json(const struct fields *fields, uint64_t calls,
			 struct call_statistics *statistics);

/* Likewise for one distribution, of at most `most` values, under `key`. */
json_t *distribution_to_json(const struct distribution *distribution);
int distribution_from_json(const struct fields *parent, const char *key, uint64_t most,
			   struct distribution *distribution);
