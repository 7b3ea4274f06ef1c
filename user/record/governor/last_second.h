/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdint.h>

#define SLOTS_PER_SECOND 100

/* A sum over the last second, and up to a slot more. All zeroes is an empty one. */
struct last_second {
	int64_t slots[SLOTS_PER_SECOND + 1];
	int64_t newest_slot;
	int64_t sum;
};

void last_second_divide(struct last_second *second, double divisor);

/* Times never go back. Returns the sum. */
int64_t last_second_add(struct last_second *second, int64_t now_ns, int64_t amount);
