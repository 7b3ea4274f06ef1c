// SPDX-License-Identifier: MIT
#include <ucontext.h>

#include "coroutine.h"

static ucontext_t resumer, contexts[COROUTINES];
static char stacks[COROUTINES][STACK_BYTES];

void coroutine_create(int id, void (*body)(int id))
{
	getcontext(&contexts[id]);
	contexts[id].uc_stack = (stack_t){ .ss_sp = stacks[id], .ss_size = STACK_BYTES };
	makecontext(&contexts[id], (void (*)(void))body, 1, id);
}

void coroutine_resume(int id)
{
	swapcontext(&resumer, &contexts[id]);
}

void coroutine_yield(int id)
{
	swapcontext(&contexts[id], &resumer);
}
