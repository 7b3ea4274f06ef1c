// SPDX-License-Identifier: MIT
/* Calls the function named by argv[1]. It can exec itself with argv[2] preloaded. */
#include <unistd.h>

#include "serve.h"

extern "C" {
long asserts(long value);
long calls_c_library(long value);
long calls_library(long value);
}

static char **arguments;

/* Prints how many of the calls threw. */
static void call(long count, long unused)
{
	long (*function)(long) = calls_library;
	long caught = 0;

	if (!strcmp(arguments[1], "calls_c_library"))
		function = calls_c_library;
	if (!strcmp(arguments[1], "asserts"))
		function = asserts;
	for (long i = 0; i < count; i++) {
		try {
			REQUIRE(function(i) == i);
		} catch (long) {
			caught++;
		}
	}
	printf("%ld\n", caught);
}

static void exec_again(long preloads, long unused)
{
	if (preloads)
		setenv("LD_PRELOAD", arguments[2], 1);
	REQUIRE(execv(arguments[0], arguments) == 0);
}

static void leave(long unused_a, long unused_b)
{
	exit(0);
}

int main(int argc, char **argv)
{
	static const struct command commands[] = { { "call", call },
						   { "exec", exec_again },
						   { "exit", leave } };

	arguments = argv;
	return SERVE(commands);
}
