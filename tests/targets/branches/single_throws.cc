// SPDX-License-Identifier: MIT
// The command `catches N` makes one call, in which an odd N is thrown.
#include "serve.h"

extern "C" PROBED long throws(long value)
{
	if (opaque(value) & 1)
		throw value;
	return value;
}

extern "C" PROBED long catches(long value)
{
	try {
		return throws(value) + 1;
	} catch (long thrown) {
		return throws(thrown + 1) - 1;
	}
}

static void run_catches(long value, long unused)
{
	printf("%ld\n", catches(value));
}

int main()
{
	static const struct command commands[] = { { "catches", run_catches } };

	return SERVE(commands);
}
