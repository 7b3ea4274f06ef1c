/* SPDX-License-Identifier: MIT */
/* What each way of switching stacks provides. A coroutine's body never returns. */
#pragma once

#define COROUTINES 2
#define STACK_BYTES (64 * 1024)

/* Runs nothing until the first resume. */
void coroutine_create(int id, void (*body)(int id));
void coroutine_resume(int id);
void coroutine_yield(int id);
