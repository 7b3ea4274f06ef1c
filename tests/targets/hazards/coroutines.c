// SPDX-License-Identifier: MIT
/* Two coroutines yield inside `f`, so that their calls overlap without nesting. */
#include <pthread.h>

#include "coroutine.h"
#include "ledger.h"

static long calls_each;
static int running;

PROBED long f(long value)
{
	coroutine_yield(running);
	return opaque(value);
}

static void body(int id)
{
	call_and_log(f, calls_each);
	coroutine_yield(id);
}

static void resume(int id)
{
	running = id;
	coroutine_resume(id);
}

static void start(long count)
{
	calls_each = count;
	for (int id = 0; id < COROUTINES; id++)
		coroutine_create(id, body);
}

static void alternate(long count, long unused)
{
	start(count);
	for (long i = 0; i < (count + 1) * COROUTINES; i++)
		resume((int)(i % COROUTINES));
}

static void *resume_first(void *unused)
{
	resume(0);
	return NULL;
}

/* Every call of the first coroutine changes threads. The second stays on this one. */
static void migrate(long count, long unused)
{
	start(count);
	for (long i = 0; i <= count; i++) {
		pthread_t thread;

		if (i % 2) {
			REQUIRE(pthread_create(&thread, NULL, resume_first, NULL) == 0);
			pthread_join(thread, NULL);
		} else {
			resume(0);
		}
		resume(1);
	}
}

int main(void)
{
	static const struct command commands[] = { { "alternate", alternate },
						   { "migrate", migrate } };

	return SERVE(commands);
}
