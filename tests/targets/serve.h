/* SPDX-License-Identifier: MIT */
/* The loop of a target that prints "ready", then obeys lines of the form COMMAND [A [B]]. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Commands and thread functions have fixed signatures, and most ignore a part. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

/* A function that keeps its name, its body and its every call at any optimisation level. */
#ifdef __clang__
#define PROBED __attribute__((noinline))
#else
#define PROBED __attribute__((noipa))
#endif

#define REQUIRE(condition) require(condition, #condition)
#define SERVE(commands) serve(commands, sizeof(commands) / sizeof((commands)[0]))

struct command {
	const char *name;
	void (*run)(long a, long b);
};

static inline void require(int holds, const char *condition)
{
	if (holds)
		return;
	fprintf(stderr, "target: not so: %s\n", condition);
	exit(99);
}

/* Hides a value from the optimiser. Around a call, it also prevents a tail jump. */
static inline __attribute__((always_inline)) long opaque(long value)
{
	__asm__ volatile("" : "+r"(value) : : "memory");
	return value;
}

static inline long read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000L + now.tv_nsec;
}

/* Each command's output ends with the line "done". The end of input ends the program. */
static inline int serve(const struct command *commands, size_t count)
{
	char line[128], name[32];

	setvbuf(stdout, NULL, _IOLBF, 0);
	puts("ready");
	while (fgets(line, sizeof(line), stdin)) {
		long a = 0, b = 0;
		size_t i = 0;

		REQUIRE(sscanf(line, "%31s %ld %ld", name, &a, &b) >= 1);
		while (i < count && strcmp(name, commands[i].name) != 0)
			i++;
		REQUIRE(i < count);
		commands[i].run(a, b);
		puts("done");
	}
	return 0;
}
