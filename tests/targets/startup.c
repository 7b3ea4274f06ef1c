// SPDX-License-Identifier: MIT
/* Makes its calls at once, from constructors, main and destructors. Each returns its turn. */
#include "serve.h"

long in_library(long i);

PROBED long in_program(long i)
{
	return opaque(i);
}

__attribute__((constructor)) static void before_main(void)
{
	REQUIRE(in_program(1) == 1 && in_library(2) == 2);
}

int main(void)
{
	REQUIRE(in_program(2) == 2 && in_library(3) == 3);
	return 0;
}
