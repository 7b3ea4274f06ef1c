// SPDX-License-Identifier: MIT
/* Imports nothing that switches stacks. With ONE_STACK, coroutines take turns on it by copying. */
#include <string.h>

#include "coroutine.h"

#define WORDS (STACK_BYTES / sizeof(void *))
#define SAVED_REGISTERS 6

void switch_stack(void **save, void *load, long argument);

static _Alignas(16) void *stacks[COROUTINES][WORDS];
static void *resumer, *suspended[COROUTINES];

#ifdef ONE_STACK
static _Alignas(16) void *shared[WORDS];
#define RUNS_ON(id) shared
#else
#define RUNS_ON(id) stacks[id]
#endif

void coroutine_create(int id, void (*body)(int id))
{
	stacks[id][WORDS - 2] = (void *)body;
	suspended[id] = &RUNS_ON(id)[WORDS - 2 - SAVED_REGISTERS];
}

void coroutine_resume(int id)
{
	memmove(RUNS_ON(id), stacks[id], sizeof(stacks[id]));
	switch_stack(&resumer, suspended[id], id);
	memmove(stacks[id], RUNS_ON(id), sizeof(stacks[id]));
}

void coroutine_yield(int id)
{
	switch_stack(&suspended[id], resumer, 0);
}
