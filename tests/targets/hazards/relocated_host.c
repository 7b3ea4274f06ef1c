// SPDX-License-Identifier: MIT
#include "serve.h"

long get(void);

PROBED long calls_get(void)
{
	return opaque(get());
}

static void print(long unused, long unused_too)
{
	printf("%ld\n", calls_get());
}

int main(void)
{
	static const struct command commands[] = { { "print", print } };

	return SERVE(commands);
}
