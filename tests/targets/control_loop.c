// SPDX-License-Identifier: MIT
/* A loop whose every tenth turn, from the fourth, is slow in its plan. */
#include <unistd.h>

#include "serve.h"

#define USUAL_US 200
#define PAUSE_US 1000

PROBED long sense(long sensor)
{
	return opaque(sensor);
}

PROBED long plan(long us)
{
	return opaque(usleep(us));
}

PROBED long act(long turn)
{
	return opaque(sense(2) + turn);
}

PROBED long tick(long turn, long us)
{
	sense(0);
	sense(1);
	plan(us);
	return opaque(act(turn));
}

/* Prints the clock before and after each turn. */
static void run_loop(long turns, long slow_us)
{
	for (long i = 0; i < turns; i++) {
		long before = read_clock(CLOCK_MONOTONIC);

		tick(i, i % 10 == 3 ? slow_us : USUAL_US);
		printf("%ld %ld\n", before, read_clock(CLOCK_MONOTONIC));
		usleep(PAUSE_US);
	}
}

int main(void)
{
	static const struct command commands[] = { { "loop", run_loop } };

	return SERVE(commands);
}
