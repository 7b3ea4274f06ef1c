// SPDX-License-Identifier: MIT
/* Each line on stdin makes CALLS calls of `hidden_work`; "leave" ends the main thread. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define CALLS 7

int other_unit(int value);
volatile int sink;

static inline __attribute__((always_inline)) int twice(int value)
{
	sink = value;
	return 2 * value;
}

static __attribute__((noinline)) int shared_name(int value)
{
	if (value == 1000) {
		sink = 1;
		abort();
	}
	return twice(value) + twice(sink);
}

static __attribute__((noinline)) int hidden_work(int value)
{
	return twice(shared_name(value)) + other_unit(value);
}

static void *serve(void *unused)
{
	pthread_t heir;
	char line[64];

	puts("ready");
	while (!fflush(stdout) && fgets(line, sizeof(line), stdin)) {
		if (!strcmp(line, "leave\n") && !pthread_create(&heir, NULL, serve, NULL))
			pthread_exit(unused);
		if (!strcmp(line, "jit\n") && mmap(NULL, 1, PROT_READ | PROT_EXEC,
						   MAP_SHARED | MAP_ANONYMOUS, -1, 0) == MAP_FAILED)
			abort();
		for (int i = 0; i < CALLS; i++)
			sink = hidden_work(i);
		printf("%d\n", CALLS);
	}
	exit(0);
}

int main(void)
{
	serve(NULL);
}
