// SPDX-License-Identifier: MIT
/* One branch makes a request slow, one makes no difference, and one is never taken. */
#include <unistd.h>

#include "serve.h"

static volatile long sink;

#ifdef PADDED
/* Moves what follows to other addresses. */
PROBED long padding(long value)
{
	return opaque(value) * sink / 7 + sink;
}
#endif

PROBED long handle(long number, long is_slow)
{
	if (__builtin_expect(is_slow, 0)) /* slow */
		usleep(20000);
	if (__builtin_expect(opaque(number) & 1, 0)) /* harmless */
		sink = number;
	if (__builtin_expect(opaque(number) < 0, 0)) /* never */
		sink = sink * 5 + 1;
	return opaque(number);
}

/* Every `period`-th request is slow, or none if that is 0. */
static void serve_requests(long count, long period)
{
	for (long i = 1; i <= count; i++)
		sink = handle(i / 2 + i / 7, period && i % period == 0);
}

int main(void)
{
	static const struct command commands[] = { { "requests", serve_requests } };

	return SERVE(commands);
}
