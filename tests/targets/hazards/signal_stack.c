// SPDX-License-Identifier: MIT
/* `f` runs in a handler on an alternate stack, while `f` is active on the thread's own. */
#include <pthread.h>
#include <signal.h>

#include "serve.h"

#define STACK_BYTES (256 * 1024)
#define IN_HANDLER (-1)

static _Alignas(4096) char stacks[2][STACK_BYTES];
static long calls, handled;

PROBED long f(long i)
{
	if (i != IN_HANDLER)
		raise(SIGUSR1);
	return opaque(i);
}

static void handle(int number)
{
	handled += f(IN_HANDLER) == IN_HANDLER;
}

static void *run(void *signal_stack)
{
	REQUIRE(sigaltstack(&(stack_t){ .ss_sp = signal_stack, .ss_size = STACK_BYTES }, NULL) ==
		0);
	for (long i = 0; i < calls; i++)
		REQUIRE(f(i) == i);
	return NULL;
}

static void interrupt(long count, long above)
{
	struct sigaction action = { .sa_handler = handle, .sa_flags = SA_ONSTACK };
	pthread_attr_t attributes;
	pthread_t thread;

	calls = count;
	handled = 0;
	sigaction(SIGUSR1, &action, NULL);
	pthread_attr_init(&attributes);
	pthread_attr_setstack(&attributes, stacks[!above], STACK_BYTES);
	REQUIRE(pthread_create(&thread, &attributes, run, stacks[above]) == 0);
	pthread_join(thread, NULL);
	REQUIRE(handled == count);
}

int main(void)
{
	static const struct command commands[] = { { "interrupt", interrupt } };

	return SERVE(commands);
}
