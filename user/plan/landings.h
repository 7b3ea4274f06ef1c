/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdint.h>

#include "plan/body.h"

/* Where the file's branches land. The first question scans the whole file. */

/*
 * Whether a direct branch anywhere in the file, or the taking of an address, leads to [low, high).
 * Returns 1, also when in doubt, 0 or -ENOMEM.
 */
int landings_any(struct code *code, uint64_t low, uint64_t high);

/* Likewise, leaving out the direct jumps of `body`. */
int landings_from_outside(struct code *code, const struct body *body, uint64_t low, uint64_t high);

/* Likewise for a pointer to exactly this address among the file's data. */
int landings_pointer_to(struct code *code, uint64_t address);

void landings_free(struct landings *landings);
