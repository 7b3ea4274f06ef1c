// SPDX-License-Identifier: MIT
/* Enters each stack once through a signal handler, then switches by longjmp alone. */
#undef _FORTIFY_SOURCE
#include <setjmp.h>
#include <signal.h>
#include <stddef.h>

#include "coroutine.h"

static jmp_buf resumer, contexts[COROUTINES];
static char stacks[COROUTINES][STACK_BYTES];
static void (*bodies[COROUTINES])(int id);
static int running;

static void mark_stack(int number)
{
	(void)number;
	if (_setjmp(contexts[running]))
		bodies[running](running);
}

void coroutine_create(int id, void (*body)(int id))
{
	struct sigaction action = { .sa_handler = mark_stack, .sa_flags = SA_ONSTACK };

	running = id;
	bodies[id] = body;
	sigaltstack(&(stack_t){ .ss_sp = stacks[id], .ss_size = STACK_BYTES }, NULL);
	sigaction(SIGUSR1, &action, NULL);
	raise(SIGUSR1);
	sigaltstack(&(stack_t){ .ss_flags = SS_DISABLE }, NULL);
}

void coroutine_resume(int id)
{
	running = id;
	if (!_setjmp(resumer))
		_longjmp(contexts[id], 1);
}

void coroutine_yield(int id)
{
	if (!_setjmp(contexts[id]))
		_longjmp(resumer, 1);
}
