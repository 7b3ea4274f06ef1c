// SPDX-License-Identifier: MIT
/* Plain C that leaves `f` without returning. Call i returns i if i is even, and raises if odd. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>

#include "ledger.h"

static sigjmp_buf landing;
static void (*volatile leave)(int);

PROBED long inner(long i)
{
	if (i % 2)
		leave(0);
	return opaque(i);
}

PROBED long f(long i)
{
	return opaque(inner(i));
}

PROBED long lands(long i)
{
	if (sigsetjmp(landing, 1))
		return -1;
	return opaque(f(i));
}

PROBED long later(long value)
{
	return opaque(value);
}

static void jump(int unused)
{
	siglongjmp(landing, 1);
}

static void jump_from_handler(int unused)
{
	signal(SIGUSR1, jump);
	raise(SIGUSR1);
}

static void exit_thread(int unused)
{
	pthread_exit(NULL);
}

static void call_lands(long count, long from_handler)
{
	leave = from_handler ? jump_from_handler : jump;
	for (long i = 0; i < count; i++)
		REQUIRE(lands(i) == (i % 2 ? -1 : i));
}

static void *call_f(void *number)
{
	REQUIRE(f(*(long *)number) % 2 == 0);
	return NULL;
}

static void call_on_threads(long count, long unused)
{
	leave = exit_thread;
	for (long i = 0; i < count; i++) {
		pthread_t thread;

		REQUIRE(pthread_create(&thread, NULL, call_f, &i) == 0);
		pthread_join(thread, NULL);
	}
}

static void exit_inside(long unused_a, long unused_b)
{
	leave = exit;
	REQUIRE(f(0) == 0);
	f(1);
}

static void call_later(long count, long unused)
{
	call_and_log(later, count);
}

int main(void)
{
	static const struct command commands[] = {
		{ "longjmp", call_lands },
		{ "threads", call_on_threads },
		{ "exit", exit_inside },
		{ "later", call_later },
	};

	return SERVE(commands);
}
