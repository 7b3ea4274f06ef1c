// SPDX-License-Identifier: MIT
/* Spends CPU time in known functions, and says by its own clock how much each took. */
#include <pthread.h>
#include <setjmp.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "serve.h"

#define MS 1000000L
#define INLINED static inline __attribute__((always_inline))
#define TURNS_BETWEEN_CLOCKS 100000
#define SLOW_EVERY 10

static jmp_buf way_back;
static atomic_bool is_serving;

INLINED void churn(void)
{
	for (long i = 0; i < TURNS_BETWEEN_CLOCKS; i = opaque(i + 1)) /* line: churn */
		;
}

/* Returns the CPU time that it took. */
INLINED long burn(long ms)
{
	long start = read_clock(CLOCK_THREAD_CPUTIME_ID), spent;

	do {
		churn(); /* line: burn */
		spent = read_clock(CLOCK_THREAD_CPUTIME_ID) - start;
	} while (spent < ms * MS);
	return spent;
}

PROBED long heavy(long ms)
{
	return burn(ms); /* line: heavy */
}

PROBED long light(long ms)
{
	return burn(ms);
}

PROBED long descend(long depth, long ms)
{
	return depth ? opaque(descend(depth - 1, ms)) : burn(ms);
}

PROBED _Noreturn void never_returns(long ms)
{
	printf("never_returns %ld\n", burn(ms));
	longjmp(way_back, 1);
}

/* Built without padding, its return address is the first byte of the next function. */
PROBED void ends_in_a_call(long ms)
{
	never_returns(ms);
}

PROBED long usual_path(long ms)
{
	return burn(ms);
}

PROBED long rare_path(long ms)
{
	usleep(ms * 1000);
	return burn(ms);
}

PROBED long handle(long request)
{
	return opaque(request % SLOW_EVERY ? usual_path(2) : rare_path(30));
}

PROBED void *bystander(void *unused)
{
	prctl(PR_SET_NAME, "bystander");
	while (is_serving) {
		burn(3);
		usleep(5000);
	}
	return NULL;
}

static void split(long ms, long unused)
{
	printf("heavy %ld\n", heavy(ms * 50 / 100));
	printf("light %ld\n", light(ms * 27 / 100));
	printf("descend %ld\n", descend(5, ms * 16 / 100));
	if (!setjmp(way_back))
		ends_in_a_call(ms * 7 / 100);
}

static void requests(long count, long unused)
{
	pthread_t other;
	long spent = 0;

	is_serving = 1;
	REQUIRE(!pthread_create(&other, NULL, bystander, NULL));
	for (long i = 0; i < count; i++)
		spent += handle(i);
	is_serving = 0;
	pthread_join(other, NULL);
	printf("handle %ld\n", spent);
}

int main(void)
{
	static const struct command commands[] = { { "split", split }, { "requests", requests } };

	return SERVE(commands);
}
