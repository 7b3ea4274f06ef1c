/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdint.h>

/*
 * A cmocka test that checks a property once for each seed from 1 to `count`, or 20 times as many
 * under UPROF_TEST_LONG, or only for UPROF_TEST_SEED. A failure prints its seed.
 */
#define seeded_test(property, count)                                             \
	{                                                                        \
#property, seeds_run, NULL, seeds_name_failure, &(struct seeded) \
		{                                                                \
			property, count, 0                                       \
		}                                                                \
	}

struct seeded {
	void (*property)(void);
	uint64_t count;
	uint64_t under_way; /* or 0 */
};

void seeds_run(void **state);
int seeds_name_failure(void **state);

/* The next number of the seed's sequence. Both ends are included. */
uint64_t random_between(uint64_t least, uint64_t most);

/* Below 2^bits, and as often of one bit length as of another. */
uint64_t random_of_any_size(unsigned int bits);
