/* SPDX-License-Identifier: MIT */
/* A command with known costs. Its arguments are pairs of a step and an amount. */
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "serve.h"

#define PAGE_BYTES 4096

static void touch(long pages)
{
	char *memory = mmap(NULL, pages * PAGE_BYTES, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	REQUIRE(memory != MAP_FAILED);
	madvise(memory, pages * PAGE_BYTES, MADV_NOHUGEPAGE);
	for (long page = 0; page < pages; page++)
		memory[page * PAGE_BYTES] = 1;
}

static void loop(long turns)
{
	while (opaque(turns--))
		continue;
}

static void burn(long ms)
{
	while (read_clock(CLOCK_PROCESS_CPUTIME_ID) < ms * 1000000)
		loop(100000);
}

/* The child takes the remaining steps. */
static void hand_over(void)
{
	pid_t child = fork();

	if (!child)
		return;
	REQUIRE(waitpid(child, NULL, 0) == child);
	exit(0);
}

int main(int argc, char **argv)
{
	for (int i = 1; i + 1 < argc; i += 2) {
		long amount = strtol(argv[i + 1], NULL, 10);

		if (!strcmp(argv[i], "touch"))
			touch(amount);
		else if (!strcmp(argv[i], "loop"))
			loop(amount);
		else if (!strcmp(argv[i], "burn"))
			burn(amount);
		else if (!strcmp(argv[i], "fork"))
			hand_over();
		else
			REQUIRE(!strcmp(argv[i], "sleep") && !usleep(amount * 1000));
	}
	return 0;
}
