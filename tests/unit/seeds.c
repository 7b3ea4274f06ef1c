// SPDX-License-Identifier: MIT
#include "tests/unit/seeds.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define LONG_FACTOR 20

static uint64_t number_in(const char *variable)
{
	return strtoull(getenv(variable) ?: "", NULL, 10);
}

void seeds_run(void **state)
{
	struct seeded *test = *state;
	uint64_t only = number_in("UPROF_TEST_SEED");
	uint64_t last = only ?: test->count * (number_in("UPROF_TEST_LONG") ? LONG_FACTOR : 1);

	for (test->under_way = only ?: 1; test->under_way <= last; test->under_way++) {
		srandom(test->under_way);
		test->property();
	}
	test->under_way = 0;
}

int seeds_name_failure(void **state)
{
	const struct seeded *test = *state;

	if (test->under_way)
		fprintf(stderr, "To fail again, set UPROF_TEST_SEED=%" PRIu64 "\n",
			test->under_way);
	return 0;
}

uint64_t random_between(uint64_t least, uint64_t most)
{
	uint64_t word = 0;

	for (int bits = 0; bits < 64; bits += 31)
		word = word << 31 | random();
	return least + word % (most - least + 1);
}

uint64_t random_of_any_size(unsigned int bits)
{
	return random_between(0, (1ULL << random_between(0, bits)) - 1);
}
