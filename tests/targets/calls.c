// SPDX-License-Identifier: MIT
/* Makes known numbers of plain calls, and checks what each returns. */
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <unistd.h>

#include "serve.h"

#define MAX_THREADS 64

/* Fills both halves of the register, and is negative for small i. */
#define LEAF_VALUE(i) (((i)-5) * 0x100000003L)

static sem_t entered, released;
static pthread_t holder, flooder;
static atomic_bool flooding;

PROBED long leaf(long i)
{
	return opaque(LEAF_VALUE(i));
}

PROBED long never_called(long i)
{
	return opaque(i + 7);
}

PROBED long middle(long i)
{
	return opaque(leaf(i) + leaf(i + 1) + leaf(i + 2));
}

PROBED long outer(long i)
{
	return opaque(middle(i) + middle(i + 3));
}

PROBED long fibonacci(long n)
{
	return n < 2 ? opaque(n) : opaque(fibonacci(n - 1)) + opaque(fibonacci(n - 2));
}

PROBED long descend(long levels)
{
	return levels > 1 ? opaque(descend(levels - 1)) + 1 : opaque(1);
}

PROBED long move_to(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	REQUIRE(sched_setaffinity(0, sizeof(set), &set) == 0);
	return opaque(sched_getcpu());
}

PROBED long hold(void)
{
	sem_post(&entered);
	while (sem_wait(&released))
		;
	return opaque(42);
}

static void call_leaf(long count, long first)
{
	for (long i = first; i < first + count; i++)
		REQUIRE(leaf(i) == LEAF_VALUE(i));
}

static void call_outer(long count, long unused)
{
	for (long i = 0; i < count; i++)
		REQUIRE(outer(i) == 3 * LEAF_VALUE(i + 2) + 3 * LEAF_VALUE(i + 3));
}

static void call_fibonacci(long n, long expected)
{
	REQUIRE(fibonacci(n) == expected);
}

static void call_descend(long levels, long unused)
{
	REQUIRE(descend(levels) == levels);
}

static void *work(void *count)
{
	pthread_setname_np(pthread_self(), "worker");
	call_leaf(*(long *)count, 0);
	printf("%d\n", gettid());
	return NULL;
}

static void run_threads(long threads, long count)
{
	pthread_t workers[MAX_THREADS];

	REQUIRE(threads <= MAX_THREADS);
	for (long i = 0; i < threads; i++)
		REQUIRE(pthread_create(&workers[i], NULL, work, &count) == 0);
	for (long i = 0; i < threads; i++)
		pthread_join(workers[i], NULL);
}

/* Moves to the next allowed CPU `moves` times, with `count` calls of leaf on each. */
static void migrate(long moves, long count)
{
	cpu_set_t allowed;
	int cpu = 0;

	REQUIRE(sched_getaffinity(0, sizeof(allowed), &allowed) == 0);
	for (long i = 0; i < moves; i++) {
		do
			cpu = (cpu + 1) % CPU_SETSIZE;
		while (!CPU_ISSET(cpu, &allowed));
		REQUIRE(move_to(cpu) == cpu);
		call_leaf(count, i * count);
	}
	REQUIRE(sched_setaffinity(0, sizeof(allowed), &allowed) == 0);
}

static void *stay_in_hold(void *unused)
{
	printf("%d\n", gettid());
	REQUIRE(hold() == 42);
	return NULL;
}

static void start_holding(long unused_a, long unused_b)
{
	REQUIRE(pthread_create(&holder, NULL, stay_in_hold, NULL) == 0);
	while (sem_wait(&entered))
		;
}

static void release(long unused_a, long unused_b)
{
	sem_post(&released);
	pthread_join(holder, NULL);
}

static void *flood(void *unused)
{
	for (long i = 0; flooding; i++)
		call_leaf(1, i);
	return NULL;
}

static void start_flood(long unused_a, long unused_b)
{
	flooding = 1;
	REQUIRE(pthread_create(&flooder, NULL, flood, NULL) == 0);
}

static void stop_flood(long unused_a, long unused_b)
{
	flooding = 0;
	pthread_join(flooder, NULL);
}

static void leave(long status, long unused)
{
	exit(status);
}

int main(void)
{
	static const struct command commands[] = {
		{ "leaf", call_leaf },
		{ "outer", call_outer },
		{ "fibonacci", call_fibonacci },
		{ "descend", call_descend },
		{ "threads", run_threads },
		{ "migrate", migrate },
		{ "hold", start_holding },
		{ "release", release },
		{ "flood", start_flood },
		{ "ebb", stop_flood },
		{ "exit", leave },
	};

	sem_init(&entered, 0, 0);
	sem_init(&released, 0, 0);
	return SERVE(commands);
}
