/* SPDX-License-Identifier: MIT */
/* Calls that signals, faults and longjmp break into. */
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "serve.h"

static volatile long signals;
static sigjmp_buf escape;

PROBED long helper(long value)
{
	return value + 1;
}

static long (*pointer)(long) = helper;

PROBED long calls_through(long (**slot)(long), long value)
{
	value = helper(value);
	return opaque((*slot)(value));
}

PROBED long jumps_out(long value)
{
	if (helper(value) % 2)
		siglongjmp(escape, 1);
	return value;
}

PROBED long descend(long levels)
{
	return levels > 1 ? opaque(descend(levels - 1)) + 1 : 1;
}

/* Its frame covers the one that jumps_out left, without writing over it. */
PROBED long from_deeper(long value)
{
	char room[512];

	return opaque(helper(value + 0 * opaque((long)room)));
}

static void count_signal(int number)
{
	signals++;
}

static void leave_handler(int number)
{
	siglongjmp(escape, 1);
}

static void calls(long count, long unused)
{
	for (long i = 0; i < count; i++)
		REQUIRE(calls_through(&pointer, i) == i + 2);
}

/* Prints how many calls it took to meet that many signals. */
static void storm(long wanted, long unused)
{
	struct itimerval often = { { 0, 500 }, { 0, 500 } }, never = { 0 };
	long count = 0;

	signal(SIGALRM, count_signal);
	setitimer(ITIMER_REAL, &often, NULL);
	for (signals = 0; signals < wanted; count++)
		calls(1, 0);
	setitimer(ITIMER_REAL, &never, NULL);
	printf("%ld\n", count);
}

/* The call through memory faults while the kernel steps it out of line. */
static void faults(long count, long unused)
{
	void *unreadable = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	signal(SIGSEGV, leave_handler);
	for (volatile long i = 0; i < count; i++)
		if (!sigsetjmp(escape, 1))
			REQUIRE(calls_through(unreadable, i) < 0);
	signal(SIGSEGV, SIG_DFL);
}

static void escapes(long count, long unused)
{
	for (volatile long i = 0; i < count; i++) {
		if (!sigsetjmp(escape, 0))
			jumps_out(i);
		from_deeper(i);
	}
}

static void deep(long levels, long unused)
{
	REQUIRE(descend(levels) == levels);
}

/* The child prints "forked", waits for a line, and makes the calls. */
static void in_child(long count, long unused)
{
	int status;

	if (!fork()) {
		puts("forked");
		REQUIRE(read(STDIN_FILENO, &status, 1) == 1);
		calls(count, 0);
		_exit(0);
	}
	REQUIRE(wait(&status) > 0 && status == 0);
}

int main(void)
{
	static const struct command commands[] = {
		{ "calls", calls },	{ "storm", storm }, { "faults", faults },
		{ "escapes", escapes }, { "deep", deep },   { "in_child", in_child },
	};

	return SERVE(commands);
}
