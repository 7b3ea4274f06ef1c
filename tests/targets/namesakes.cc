// SPDX-License-Identifier: MIT
/* A busy function with a quiet namesake, and one that always ends in a tail jump. */
#include <cstdio>

#define KEPT __attribute__((noinline))

static volatile long sink;

static inline __attribute__((always_inline)) void burn(long turns)
{
	for (long i = 0; i < turns; i++)
		sink = sink + i;
}

/* Named as Rust names two instances of a generic function. */
void work(long turns) __asm__("_ZN4shop4work17h0123456789abcdefE");
void work(int turns) __asm__("_ZN4shop4work17hfedcba9876543210E");

KEPT void work(long turns)
{
	burn(turns);
}

KEPT void work(int turns)
{
	burn(turns + 1L);
}

static void (*volatile next)(int) = work;

KEPT void hand_over(long turns)
{
	burn(turns);
	next(5000);
}

int main()
{
	puts("ready");
	fflush(stdout);
	while (sink != -1) {
		hand_over(500000);
		work(500000L);
	}
}
