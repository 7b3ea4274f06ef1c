/* SPDX-License-Identifier: MIT */
/* Functions whose branches depend on their arguments alone, so that two runs take the same edges.
 */
#include <pthread.h>

#include "serve.h"

#define MAX_THREADS 8

static volatile long sink;

PROBED long loops(long turns)
{
	long sum = 0;

	for (long i = 0; i < opaque(turns); i++) {
		if (opaque(i) % 3 == 0)
			sink = i;
		for (long j = 0; j < opaque(i % 4); j++)
			sum += opaque(j);
	}
	if (opaque(turns) < 0)
		sink = sum;
	return sum;
}

PROBED long table(long key)
{
	switch (key) {
	case 0:
		return opaque(key + 11);
	case 1:
		return opaque(key * 7) + sink;
	case 2:
		sink = 5;
		return opaque(key) - 3;
	case 3:
		return opaque(key << 4) ^ 9;
	case 4:
		return loops(2) + 1;
	case 5:
		return opaque(key) / 3;
	case 7:
		return sink * 3;
	default:
		return -1;
	}
}

PROBED long inner(long value)
{
	if (opaque(value) & 2)
		sink = value;
	return value + 1;
}

PROBED long middle(long value)
{
	if (opaque(value) & 1)
		return opaque(inner(value));
	return value;
}

PROBED long outer(long value)
{
	return opaque(middle(value)) + opaque(middle(value + 1));
}

PROBED long twice(long value)
{
	return 2 * value;
}

static long (*handlers[])(long) = { inner, middle, twice };
long (*chosen)(long) = twice;

/* Calls through a table, a register and a global. */
PROBED long indirect(long value)
{
	long (*volatile held)(long) = handlers[(value + 1) % 3];

	return opaque(handlers[value % 3](value)) + opaque(held(value)) + opaque(chosen(value));
}

PROBED long recurse(long depth)
{
	if (depth < 2)
		return depth;
	return opaque(recurse(depth - 1)) + opaque(recurse(depth - 2));
}

/* Ends in a jump where the compiler optimises. */
PROBED long tail(long value)
{
	if (value & 1)
		return middle(value);
	return handlers[value % 3](value);
}

PROBED __attribute__((cold)) void rare(long value)
{
	sink = value;
}

/* gcc moves the rare branch to with_cold.cold. */
PROBED long with_cold(long value)
{
	if (value % 5 == 4) {
		rare(value);
		for (long i = 0; i < opaque(value % 3); i++)
			rare(i);
	}
	return opaque(twice(value)) + 1;
}

/* The command NAME N calls NAME with 0 to N - 1, and prints the sum of the results. */
#define COMMAND(name)                                   \
	static void run_##name(long count, long unused) \
	{                                               \
		long sum = 0;                           \
		for (long i = 0; i < count; i++)        \
			sum += name(i);                 \
		printf("%ld\n", sum);                   \
	}

COMMAND(loops)
COMMAND(table)
COMMAND(middle)
COMMAND(outer)
COMMAND(indirect)
COMMAND(recurse)
COMMAND(tail)
COMMAND(with_cold)

static void *work(void *count)
{
	for (long i = 0; i < *(long *)count; i++)
		sink = loops(i);
	return NULL;
}

/* Each of `count` new threads calls loops with 0 to calls - 1. */
static void run_threads(long count, long calls)
{
	pthread_t threads[MAX_THREADS];

	REQUIRE(count <= MAX_THREADS);
	for (long i = 0; i < count; i++)
		REQUIRE(pthread_create(&threads[i], NULL, work, &calls) == 0);
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

int main(void)
{
	static const struct command commands[] = {
		{ "loops", run_loops }, { "table", run_table },		{ "middle", run_middle },
		{ "outer", run_outer }, { "indirect", run_indirect },	{ "recurse", run_recurse },
		{ "tail", run_tail },	{ "with_cold", run_with_cold }, { "threads", run_threads },
	};

	return SERVE(commands);
}
