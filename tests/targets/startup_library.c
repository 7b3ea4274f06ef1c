// SPDX-License-Identifier: MIT
/* The library of startup.c. Its constructor runs before any code of the program. */
#include "serve.h"

PROBED long in_library(long i)
{
	return opaque(i);
}

__attribute__((constructor)) static void before_program(void)
{
	REQUIRE(in_library(1) == 1);
}

__attribute__((destructor)) static void after_program(void)
{
	REQUIRE(in_library(4) == 4);
}
