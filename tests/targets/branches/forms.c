/* SPDX-License-Identifier: MIT */
/* The command NAME N calls NAME of forms.S with 0 to N - 1, and prints a digest of the results. */
#include "serve.h"

#define COMMAND(name)                                   \
	unsigned long name(long value);                 \
	static void run_##name(long count, long unused) \
	{                                               \
		unsigned long digest = 0;               \
		for (long i = 0; i < count; i++)        \
			digest = 31 * digest + name(i); \
		printf("%lu\n", digest);                \
	}

COMMAND(conditions)
COMMAND(counters)
COMMAND(countdown)
COMMAND(forwards)
COMMAND(odd_returns)
COMMAND(prefixed)
COMMAND(inline_text)

int main(void)
{
	static const struct command commands[] = {
		{ "conditions", run_conditions },   { "counters", run_counters },
		{ "countdown", run_countdown },	    { "forwards", run_forwards },
		{ "odd_returns", run_odd_returns }, { "prefixed", run_prefixed },
		{ "inline_text", run_inline_text },
	};

	return SERVE(commands);
}
