// SPDX-License-Identifier: MIT
/*
 * Spins on the clock under a stack of a given size, and prints the share of its time that went to
 * interrupts. Unlike its speed, that hardly changes with the machine's other load.
 */
#include "serve.h"

#define FRAME_BYTES 256
#define SHORTEST_GAP_NS 1000
/* A longer gap is the host's, or another thread's. */
#define LONGEST_GAP_NS 200000

static double spin(long ns)
{
	long start_ns = read_clock(CLOCK_MONOTONIC), last_ns = start_ns, lost_ns = 0;

	while (last_ns - start_ns < ns) {
		long gap_ns = read_clock(CLOCK_MONOTONIC) - last_ns;

		if (gap_ns > SHORTEST_GAP_NS && gap_ns < LONGEST_GAP_NS)
			lost_ns += gap_ns;
		last_ns += gap_ns;
	}
	return 100.0 * (double)lost_ns / (double)(last_ns - start_ns);
}

PROBED void descend(long bytes, long ns)
{
	volatile char frame[FRAME_BYTES] = { 0 };

	if (bytes > 0)
		descend(bytes - FRAME_BYTES, ns);
	else
		printf("%f\n", spin(ns));
	opaque(frame[0]);
}

int main(void)
{
	static const struct command commands[] = { { "spin", descend } };

	return SERVE(commands);
}
