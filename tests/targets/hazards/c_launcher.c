// SPDX-License-Identifier: MIT
/* Plain C that shares a library with the command in argv[1], which it may start. */
#include "serve.h"

long c_between(long (*callback)(long), long i);

static const char *command;

static long identity(long i)
{
	return i;
}

static void call(long count, long unused)
{
	for (long i = 0; i < count; i++)
		REQUIRE(c_between(identity, i) == i);
}

static void start(long unused_a, long unused_b)
{
	/* NOLINTNEXTLINE(cert-env33-c): this is how the programs in question start others */
	REQUIRE(system(command) == 0);
}

int main(int argc, char **argv)
{
	static const struct command commands[] = { { "call", call }, { "start", start } };

	command = argv[1];
	return SERVE(commands);
}
