// SPDX-License-Identifier: MIT
/* Calls that spend time in known ways, and print what the kernel's clocks say of each. */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <unistd.h>

#include "serve.h"

/* Read inside the call. */
struct readings {
	long start_ns;
	long end_ns;
	long cpu_ns;
};

static atomic_bool competing;

static void spin(long ns)
{
	long end = read_clock(CLOCK_THREAD_CPUTIME_ID) + ns;

	while (read_clock(CLOCK_THREAD_CPUTIME_ID) < end)
		;
}

static void nap(long ns)
{
	struct timespec length = { ns / 1000000000, ns % 1000000000 };

	REQUIRE(nanosleep(&length, NULL) == 0);
}

static void spin_and_nap(long ns)
{
	spin(ns / 2);
	nap(ns / 2);
	spin(ns / 2);
	nap(ns / 2);
}

static long preemptions(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nivcsw;
}

static void spin_until_preempted(long ns)
{
	long before = preemptions();

	do
		spin(ns);
	while (preemptions() == before);
}

PROBED long timed(void (*activity)(long ns), long ns, struct readings *readings)
{
	long start_cpu_ns = read_clock(CLOCK_THREAD_CPUTIME_ID);

	readings->start_ns = read_clock(CLOCK_MONOTONIC);
	activity(ns);
	/* After a sleep this system call is slow, and its own reading would miss most of that. */
	read_clock(CLOCK_THREAD_CPUTIME_ID);
	readings->end_ns = read_clock(CLOCK_MONOTONIC);
	readings->cpu_ns = read_clock(CLOCK_THREAD_CPUTIME_ID) - start_cpu_ns;
	return opaque(0);
}

static long runqueue_ns(int schedstat)
{
	char text[128] = "";
	long waited = 0;

	REQUIRE(pread(schedstat, text, sizeof(text) - 1, 0) > 0);
	REQUIRE(sscanf(text, "%*d %ld", &waited) == 1);
	return waited;
}

/* A line for each call: the time before, at its start, at its end and after; CPU; run queue. */
static void measure(void (*activity)(long ns), long count, long ns)
{
	int schedstat = open("/proc/thread-self/schedstat", O_RDONLY);

	for (long i = 0; i < count; i++) {
		long waited = runqueue_ns(schedstat);
		long before = read_clock(CLOCK_MONOTONIC), after;
		struct readings inside;

		timed(activity, ns, &inside);
		after = read_clock(CLOCK_MONOTONIC);
		waited = runqueue_ns(schedstat) - waited;
		printf("%ld %ld %ld %ld %ld %ld\n", before, inside.start_ns, inside.end_ns, after,
		       inside.cpu_ns, waited);
	}
	close(schedstat);
}

static void spinning(long count, long ns)
{
	measure(spin, count, ns);
}

static void sleeping(long count, long ns)
{
	measure(nap, count, ns);
}

static void mixed(long count, long ns)
{
	measure(spin_and_nap, count, ns);
}

static void *compete(void *unused)
{
	while (competing)
		;
	return NULL;
}

/* Shares one CPU with a thread that never yields it. */
static void preempted(long count, long ns)
{
	cpu_set_t allowed, one;
	pthread_t rival;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	REQUIRE(sched_getaffinity(0, sizeof(allowed), &allowed) == 0);
	REQUIRE(sched_setaffinity(0, sizeof(one), &one) == 0);
	competing = 1;
	REQUIRE(pthread_create(&rival, NULL, compete, NULL) == 0);
	measure(spin_until_preempted, count, ns);
	competing = 0;
	pthread_join(rival, NULL);
	REQUIRE(sched_setaffinity(0, sizeof(allowed), &allowed) == 0);
}

int main(void)
{
	static const struct command commands[] = {
		{ "spinning", spinning },
		{ "sleeping", sleeping },
		{ "mixed", mixed },
		{ "preempted", preempted },
	};

	return SERVE(commands);
}
