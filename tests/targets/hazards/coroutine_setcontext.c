// SPDX-License-Identifier: MIT
/* Neither makecontext nor swapcontext is imported. */
#include <stdbool.h>
#include <ucontext.h>

#include "coroutine.h"

static ucontext_t resumer, contexts[COROUTINES];
static _Alignas(16) char stacks[COROUTINES][STACK_BYTES];

void coroutine_create(int id, void (*body)(int id))
{
	greg_t *registers = contexts[id].uc_mcontext.gregs;

	getcontext(&contexts[id]);
	registers[REG_RSP] = (greg_t)&stacks[id][STACK_BYTES - sizeof(void *)];
	registers[REG_RIP] = (greg_t)body;
	registers[REG_RDI] = id;
}

static void swap(ucontext_t *from, const ucontext_t *to)
{
	volatile bool has_left = false;

	getcontext(from);
	if (has_left)
		return;
	has_left = true;
	setcontext(to);
}

void coroutine_resume(int id)
{
	swap(&resumer, &contexts[id]);
}

void coroutine_yield(int id)
{
	swap(&contexts[id], &resumer);
}
