// SPDX-License-Identifier: MIT
/* A second static function called `shared_name`, with a cold part of its own. */
#include <stdlib.h>

extern volatile int sink;

static __attribute__((noinline)) int shared_name(int value)
{
	if (value == 2000) {
		sink = 2;
		abort();
	}
	return value + sink;
}

int other_unit(int value)
{
	if (value == 3000) {
		sink = 3;
		abort();
	}
	return shared_name(value) + 1;
}
