// SPDX-License-Identifier: MIT
/* A service that is always at work, slowly enough for any budget. */
#include <pthread.h>
#include <unistd.h>

#include "serve.h"

#ifndef VERSION
#define VERSION 1
#endif

#if VERSION > 1
/* Moves the functions after it, as an upgrade would. */
PROBED long added(long i)
{
	return opaque(i * 3) + opaque(i * 5) + opaque(i * 7);
}
#endif

PROBED long tick(void)
{
	return opaque(VERSION);
}

PROBED long nap(long us)
{
	usleep(us);
	return opaque(us);
}

static void *keep_ticking(void *unused)
{
	for (;;) {
		REQUIRE(tick() == VERSION);
		usleep(10000);
	}
}

/* Prints how long each call took, in ns. */
static void take_naps(long count, long us)
{
	for (long i = 0; i < count; i++) {
		long start_ns = read_clock(CLOCK_MONOTONIC);

		REQUIRE(nap(us) == us);
		printf("%ld\n", read_clock(CLOCK_MONOTONIC) - start_ns);
	}
}

int main(void)
{
	static const struct command commands[] = { { "nap", take_naps } };
	pthread_t ticker;

	REQUIRE(pthread_create(&ticker, NULL, keep_ticking, NULL) == 0);
	return SERVE(commands);
}
