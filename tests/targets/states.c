// SPDX-License-Identifier: MIT
/* Page flips as a display driver makes them, and calls for the flight recorder to catch. */
#include <pthread.h>
#include <unistd.h>

#include "serve.h"

struct framebuffer {
	int id;
	const char *name;
};

static const char long_name[241] = { [0 ... 239] = 'x' };
static struct framebuffer framebuffers[] = {
	{ 41, "front" }, { 42, "back" }, { -3, "\033[2Jodd" }, { 43, long_name }
};
static volatile int stop_spinning;
static pthread_t spinner;
static long spins;

PROBED void page_flip(int pipe, const struct framebuffer *framebuffer)
{
	opaque(pipe + (long)framebuffer);
}

PROBED long work(long ms)
{
	if (ms)
		usleep(ms * 1000);
	return opaque(ms);
}

PROBED void batch(long ms, long quick_calls)
{
	work(ms);
	for (long i = 0; i < quick_calls; i++)
		work(0);
	opaque(0);
}

/* Prints the clock before and after. */
static void flip(long pipe, long index)
{
	long before = read_clock(CLOCK_MONOTONIC);

	page_flip((int)pipe, index < 0 ? NULL : &framebuffers[index]);
	printf("%ld %ld\n", before, read_clock(CLOCK_MONOTONIC));
}

/* Each flip has a frame buffer of its own, and goes to the next of the pipes from 100 on. */
static void flood(long flips, long pipes)
{
	for (long i = 0; i < flips; i++)
		page_flip((int)(100 + i % pipes), &(struct framebuffer){ (int)i, "flood" });
}

static void *spin(void *unused)
{
	for (; !stop_spinning; spins++)
		work(0);
	return NULL;
}

static void start(long a, long b)
{
	REQUIRE(!pthread_create(&spinner, NULL, spin, NULL));
}

static void stop(long a, long b)
{
	stop_spinning = 1;
	pthread_join(spinner, NULL);
	printf("%ld\n", spins);
}

int main(void)
{
	static const struct command commands[] = {
		{ "flip", flip },   { "flood", flood }, { "batch", batch },
		{ "start", start }, { "stop", stop },
	};

	return SERVE(commands);
}
