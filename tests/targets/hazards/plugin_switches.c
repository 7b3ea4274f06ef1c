// SPDX-License-Identifier: MIT
/* Yields inside the host's function. The coroutines share the numbers below `count`. */
#include "coroutine.h"
#include "serve.h"

static long (*host_function)(long);
static long calls, finished;

long plugin_inside(long i)
{
	coroutine_yield((int)(i % COROUTINES));
	return i;
}

static void body(int id)
{
	for (long i = id; i < calls; i += COROUTINES)
		finished += host_function(i) == i;
	coroutine_yield(id);
}

void plugin_drive(long (*function)(long), long count)
{
	host_function = function;
	calls = count;
	finished = 0;
	for (int id = 0; id < COROUTINES; id++)
		coroutine_create(id, body);
	for (long i = 0; i < count + COROUTINES; i++)
		coroutine_resume((int)(i % COROUTINES));
	REQUIRE(finished == count);
}
