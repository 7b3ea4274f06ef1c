// SPDX-License-Identifier: MIT
/* Runs the host's `awaits` on a signal stack above a call of it that is under way. */
#include <signal.h>
#include <unistd.h>

#include "serve.h"

long awaits(const volatile long *flag);

static volatile long released;

static void release(int number)
{
	released = 1;
	opaque(awaits(&released));
}

void plugin_interrupt(long count)
{
	char stack[65536];
	const struct sigaction action = { .sa_handler = release, .sa_flags = SA_ONSTACK };

	REQUIRE(!sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL));
	REQUIRE(!sigaction(SIGALRM, &action, NULL));
	while (count--) {
		released = 0;
		ualarm(2000, 0);
		REQUIRE(awaits(&released) == 1);
	}
	REQUIRE(!sigaltstack(&(stack_t){ .ss_flags = SS_DISABLE }, NULL));
}
