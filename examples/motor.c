// SPDX-License-Identifier: MIT
/*
 * A toy control loop at 100 Hz, whose turns should take under 5 ms. Two things make it late:
 *
 *   plan     computes a new route in every 50th turn
 *   journal  waits, as if for a disk, in every 80th
 *
 * Usage: motor [TURNS]
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* An inlined function has no entry to probe. */
#define PHASE __attribute__((noinline))

enum {
	DEFAULT_TURNS = 200,
	NEW_ROUTE_EVERY = 50,
	FLUSH_EVERY = 80,
	US = 1000,
	MS = 1000 * US,
	SECOND = 1000 * MS,
	PERIOD = 10 * MS,
	DEADLINE = 5 * MS
};

static long now(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * SECOND + time.tv_nsec;
}

static void compute_for(long ns)
{
	long end = now(CLOCK_THREAD_CPUTIME_ID) + ns;

	while (now(CLOCK_THREAD_CPUTIME_ID) < end)
		continue;
}

static void sleep_until(long ns)
{
	struct timespec time = { .tv_sec = ns / SECOND, .tv_nsec = ns % SECOND };

	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
}

PHASE void sense(void)
{
	compute_for(100L * US);
}

PHASE void plan(long turn)
{
	compute_for((turn + 1) % NEW_ROUTE_EVERY ? 300 * US : 6 * MS);
}

PHASE void journal(long turn)
{
	compute_for(50L * US);
	if ((turn + 1) % FLUSH_EVERY == 0)
		nanosleep(&(struct timespec){ .tv_nsec = 8L * MS }, NULL);
}

/* Returns how long the turn took. */
PHASE long tick(long turn)
{
	long start = now(CLOCK_MONOTONIC);

	sense();
	plan(turn);
	journal(turn);
	return now(CLOCK_MONOTONIC) - start;
}

int main(int argc, char **argv)
{
	long turns = argc > 1 ? strtol(argv[1], NULL, 10) : DEFAULT_TURNS;
	long start = now(CLOCK_MONOTONIC), late = 0;

	for (long turn = 0; turn < turns; turn++) {
		sleep_until(start + turn * PERIOD);
		late += tick(turn) > DEADLINE;
	}
	printf("%ld of %ld turns were late\n", late, turns);
	return 0;
}
