// SPDX-License-Identifier: MIT
/* Its functions and its thread have names that would command a terminal. */
#include <sys/prctl.h>

#include "serve.h"

PROBED long sets_title(long i) __asm__("\"evil_\033]0;owned\007_title\"");
PROBED long clears(long i) __asm__("\"evil_\302\2332J_\2332J_\010\177_clear\"");

/* A match that cannot be probed, so that a warning names it. */
__asm__(".text\n"
	".type \"evil_\033]0;owned\007_skipped\", @function\n"
	"\"evil_\033]0;owned\007_skipped\": int3\n"
	".size \"evil_\033]0;owned\007_skipped\", 1\n");

long sets_title(long i)
{
	return opaque(i);
}

long clears(long i)
{
	return opaque(-i);
}

static void call_both(long count, long unused)
{
	for (long i = 0; i < count; i++)
		REQUIRE(sets_title(i) + clears(i) == 0);
}

int main(void)
{
	static const struct command commands[] = { { "call", call_both } };

	prctl(PR_SET_NAME, "\033]0;owned\007");
	return SERVE(commands);
}
