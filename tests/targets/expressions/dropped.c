// SPDX-License-Identifier: MIT
/* Across files, the optimiser drops a parameter from a function that the source exports. */
#include "truth.h"

__attribute__((noinline)) void shifted(long unused, long kept)
{
	SAME(kept);
}

int main(void)
{
	shifted(opaque(1), opaque(2));
	return 0;
}
