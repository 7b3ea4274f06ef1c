// SPDX-License-Identifier: MIT

/*
 * For each line MILLISECONDS: calls echo() for so long, and answers how many results were wrong.
 * For -COUNT: starts so many more coroutines, which stay suspended inside echo() until the line 0.
 */

#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <ucontext.h>

#define BUSY 8
#define MAX_COROUTINES 8192
#define STACK_BYTES 32768

static ucontext_t scheduler, coroutines[MAX_COROUTINES];
static char stacks[MAX_COROUTINES][STACK_BYTES];
static long current, started, numbers, wrong;

__attribute__((noinline)) long echo(long number)
{
	swapcontext(&coroutines[current], &scheduler);
	__asm__ volatile("" : "+r"(number));
	return number;
}

/* The suspended coroutines come this way. It ends in a tail jump. */
__attribute__((noinline)) long relay(long number)
{
	__asm__ volatile("nop" : "+r"(number));
	return echo(number);
}

static void call_forever(void)
{
	for (;;) {
		long number = ++numbers;

		wrong += (current < BUSY ? echo(number) : relay(number)) != number;
	}
}

static void resume(long index)
{
	current = index;
	swapcontext(&scheduler, &coroutines[index]);
}

static void start(long count)
{
	for (; count > 0 && started < MAX_COROUTINES; count--, started++) {
		ucontext_t *context = &coroutines[started];

		getcontext(context);
		context->uc_stack = (stack_t){ .ss_sp = stacks[started], .ss_size = STACK_BYTES };
		makecontext(context, call_forever, 0);
		resume(started);
	}
}

static long now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

int main(void)
{
	char line[32];

	start(BUSY);
	puts("ready");
	while (!fflush(stdout) && fgets(line, sizeof(line), stdin)) {
		long order = strtol(line, NULL, 10), end_ms = now_ms() + order;

		start(-order);
		for (long i = 0; !order && i < started; i++)
			resume(i);
		for (long i = 0; now_ms() < end_ms; i++)
			resume(i % BUSY);
		printf("%ld\n", wrong);
	}
	return 0;
}
