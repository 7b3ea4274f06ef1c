// SPDX-License-Identifier: MIT
/* Each function returns its argument, and is harmless until the name that it calls is replaced. */
#include <assert.h>

#include "serve.h"

long leaf(long value);

PROBED long calls_library(long value)
{
	return opaque(leaf(value));
}

/* A namesake without the header's promise not to throw. */
long harmless(long value) __asm__("labs");

PROBED long calls_c_library(long value)
{
	return opaque(harmless(value));
}

PROBED long calls_nothing(long value)
{
	return opaque(value);
}

PROBED long asserts(long value)
{
	assert(value % 2 == 0);
	return opaque(value);
}
