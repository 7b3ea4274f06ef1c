// SPDX-License-Identifier: MIT
/* Calls the functions of tail_jumps.S. Built with LIBRARY, it is the far end of the PLT. */
#include "serve.h"

#ifdef LIBRARY
PROBED long b_in_library(long i)
{
	return opaque(i + 1000);
}
#else
long a_direct(long i), a_conditional(long i), a_indirect(long i), a_plt(long i), a_chain(long i);

PROBED long b(long i)
{
	return opaque(i + 1000);
}

static void call(long which, long count)
{
	long (*const functions[])(long) = { a_direct, a_conditional, a_indirect, a_plt, a_chain };

	for (long i = 0; i < count; i++) {
		int jumps = functions[which] != a_conditional || i % 2;

		REQUIRE(functions[which](i) == (jumps ? i + 1000 : i));
	}
}

int main(void)
{
	static const struct command commands[] = { { "call", call } };

	return SERVE(commands);
}
#endif
