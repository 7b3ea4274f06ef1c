// SPDX-License-Identifier: MIT
/* The benchmark's target. Each command prints how many operations it made, and in how many ns. */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#include "serve.h"

#define BATCH 256

long starts_with_push(long i);
long starts_with_endbr64(long i);
long starts_with_test(long i);
long starts_with_protector(long i);

/* numbered_000 to numbered_999 */
/* clang-format off */
#define TEN(f, n) f(n##0) f(n##1) f(n##2) f(n##3) f(n##4) f(n##5) f(n##6) f(n##7) f(n##8) f(n##9)
#define HUNDRED(f, n) TEN(f, n##0) TEN(f, n##1) TEN(f, n##2) TEN(f, n##3) TEN(f, n##4) \
		      TEN(f, n##5) TEN(f, n##6) TEN(f, n##7) TEN(f, n##8) TEN(f, n##9)
#define THOUSAND(f) HUNDRED(f, 0) HUNDRED(f, 1) HUNDRED(f, 2) HUNDRED(f, 3) HUNDRED(f, 4) \
		    HUNDRED(f, 5) HUNDRED(f, 6) HUNDRED(f, 7) HUNDRED(f, 8) HUNDRED(f, 9)
/* clang-format on */
#define DEFINE_NUMBERED(n)                                     \
	PROBED long numbered_##n(long i)                       \
	{                                                      \
		return opaque(starts_with_test(i)) + i * 1##n; \
	}
#define NAME_NUMBERED(n) numbered_##n,

THOUSAND(DEFINE_NUMBERED)

struct flat_out {
	long end_ns;
	atomic_long calls;
};

static long now(void)
{
	return read_clock(CLOCK_MONOTONIC);
}

static void report(long operations, long start_ns)
{
	printf("%ld %ld\n", operations, now() - start_ns);
}

static long call_until(long (*function)(long), long end_ns)
{
	long calls = 0;

	do {
		for (long i = 0; i < BATCH; i++)
			REQUIRE(function(i) == i + 1);
		calls += BATCH;
	} while (now() < end_ns);
	return calls;
}

static void time_calls(long (*function)(long), long ns)
{
	long start_ns = now();

	report(call_until(function, start_ns + ns), start_ns);
}

static void time_push(long ns, long unused)
{
	time_calls(starts_with_push, ns);
}

static void time_endbr64(long ns, long unused)
{
	time_calls(starts_with_endbr64, ns);
}

static void time_test(long ns, long unused)
{
	time_calls(starts_with_test, ns);
}

static void time_protector(long ns, long unused)
{
	time_calls(starts_with_protector, ns);
}

static long pass_a_string(long i)
{
	static char text[] = "SELECT name FROM users WHERE id";

	return starts_with_push((long)text) - (long)text + i;
}

static void time_string(long ns, long unused)
{
	time_calls(pass_a_string, ns);
}

static void repeat(long count, long unused)
{
	long start_ns = now();

	for (long i = 0; i < count; i++)
		REQUIRE(starts_with_push(i) == i + 1);
	report(count, start_ns);
}

static void call_each_numbered(long unused_a, long unused_b)
{
	static long (*const functions[])(long) = { THOUSAND(NAME_NUMBERED) };
	long count = sizeof(functions) / sizeof(functions[0]), start_ns = now();

	for (long i = 0; i < count; i++)
		REQUIRE(functions[i](1) == 1002 + i);
	report(count, start_ns);
}

static void *call_flat_out(void *shared)
{
	struct flat_out *run = shared;

	run->calls += call_until(starts_with_push, run->end_ns);
	return NULL;
}

static void flat_out(long ns, long thread_count)
{
	pthread_t *threads = calloc(thread_count, sizeof(*threads));
	long start_ns = now();
	struct flat_out run = { .end_ns = start_ns + ns };

	REQUIRE(threads != NULL);
	for (long i = 0; i < thread_count; i++)
		REQUIRE(pthread_create(&threads[i], NULL, call_flat_out, &run) == 0);
	for (long i = 0; i < thread_count; i++)
		pthread_join(threads[i], NULL);
	report(run.calls, start_ns);
	free(threads);
}

static void pin_to(long cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	REQUIRE(sched_setaffinity(0, sizeof(set), &set) == 0);
}

/* Two processes on one CPU pass a byte back and forth, which takes two switches. */
static void time_switches(long ns, long cpu)
{
	long switches = 0, start_ns;
	int there[2], back[2];
	char byte = 0;

	pin_to(cpu);
	REQUIRE(pipe(there) == 0 && pipe(back) == 0);
	if (fork() == 0) {
		close(there[1]);
		while (read(there[0], &byte, 1) == 1)
			REQUIRE(write(back[1], &byte, 1) == 1);
		_exit(0);
	}
	for (start_ns = now(); now() < start_ns + ns; switches += 2L * BATCH) {
		for (int i = 0; i < BATCH; i++)
			REQUIRE(write(there[1], &byte, 1) == 1 && read(back[0], &byte, 1) == 1);
	}
	report(switches, start_ns);
	for (int i = 0; i < 2; i++) {
		close(there[i]);
		close(back[i]);
	}
	wait(NULL);
}

int main(void)
{
	static const struct command commands[] = {
		{ "push", time_push },
		{ "endbr64", time_endbr64 },
		{ "test", time_test },
		{ "string", time_string },
		{ "repeat", repeat },
		{ "numbered", call_each_numbered },
		{ "flat_out", flat_out },
		{ "switches", time_switches },
		{ "protector", time_protector },
	};

	return SERVE(commands);
}
