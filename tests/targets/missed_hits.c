// SPDX-License-Identifier: MIT
/* Calls whose ends, keys or turns a tracer cannot see in full. */
#include <pthread.h>
#include <setjmp.h>
#include <unistd.h>

#include "serve.h"

#define RAISE (-1)

static jmp_buf escape;
static long object;

/* If it sleeps, it ends by jumping into the C library. */
PROBED int set_state(long *state, long next, long sleep_us)
{
	*state = next;
	if (sleep_us == RAISE)
		longjmp(escape, 1);
	return sleep_us ? usleep(sleep_us) : 0;
}

PROBED long begin(const long *key)
{
	return opaque(key != NULL);
}

PROBED long end(const long *key)
{
	return opaque(key == NULL);
}

PROBED long tick(long count)
{
	return opaque(count);
}

PROBED long phase(long number)
{
	return opaque(number + 1);
}

static void *keep_ticking(void *until_ns)
{
	while (read_clock(CLOCK_MONOTONIC) < *(long *)until_ns)
		tick(0);
	return NULL;
}

PROBED void turn(long milliseconds, long unused)
{
	long until_ns = read_clock(CLOCK_MONOTONIC) + milliseconds * 1000000;
	pthread_t ticker;

	phase(0);
	REQUIRE(pthread_create(&ticker, NULL, keep_ticking, &until_ns) == 0);
	REQUIRE(pthread_join(ticker, NULL) == 0);
	opaque(phase(1));
}

static void set(long next, long sleep_us)
{
	if (!setjmp(escape))
		set_state(&object, next, sleep_us);
}

static void begin_job(long is_readable, long unused)
{
	begin(is_readable ? &object : NULL);
}

static void end_job(long is_readable, long unused)
{
	end(is_readable ? &object : NULL);
}

int main(void)
{
	static const struct command commands[] = {
		{ "set", set },
		{ "begin", begin_job },
		{ "end", end_job },
		{ "turn", turn },
	};

	/* A page that has never been touched cannot be read from a probe. */
	object = opaque(0);
	return SERVE(commands);
}
