// SPDX-License-Identifier: MIT
/* The command `spin N` takes one conditional jump N times, and prints how many ns that took. */
#include "serve.h"

void spin(long turns);

/* The jump is 4 bytes in. */
__asm__(".text\n.globl spin\n.type spin, @function\n"
	"spin: push %rbx\n1: dec %rdi\njnz 1b\npop %rbx\nret\n.size spin, . - spin");

static void time_spin(long turns, long unused)
{
	long start_ns = read_clock(CLOCK_MONOTONIC);

	spin(turns);
	printf("%ld\n", read_clock(CLOCK_MONOTONIC) - start_ns);
}

int main(void)
{
	static const struct command commands[] = { { "spin", time_spin } };

	return SERVE(commands);
}
