// SPDX-License-Identifier: MIT
/*
 * Stands for the server that the manual calls 4242, and has each function that its examples name.
 * It prints a line for each request, and every 20th takes over 25 ms. Given a file, it only parses
 * that. It runs until it is killed.
 */
#include <fcntl.h>
#include <unistd.h>

#include "serve.h"

enum side {
	BUY,
	SELL
};

struct order {
	long id;
	enum side side;
};

struct framebuffer {
	long id;
};

static volatile long sink;

/* Takes this much CPU time on any machine, so that it is sure to be sampled. */
PROBED long db_read(long us)
{
	long end = read_clock(CLOCK_THREAD_CPUTIME_ID) + us * 1000;

	while (read_clock(CLOCK_THREAD_CPUTIME_ID) < end)
		for (long i = 0; i < 20000; i++)
			sink += i;
	return sink;
}

PROBED long reject(const char *text)
{
	return opaque(text[1]);
}

PROBED long parse(const char *text)
{
	if (text[0] == '!')
		return opaque(reject(text));
	return opaque((long)strlen(text));
}

PROBED long match(const struct order *order)
{
	return opaque(order->id + order->side);
}

PROBED long page_flip(int pipe, const struct framebuffer *framebuffer)
{
	return opaque(pipe + framebuffer->id);
}

PROBED long submit(long number)
{
	return opaque(number);
}

PROBED long finish(long job)
{
	return opaque(job);
}

PROBED void use_libc(void)
{
	char *text = malloc(opaque(8));
	int ends[2];

	REQUIRE(text && open("missing", O_RDONLY) < 0 && !pipe(ends));
	REQUIRE(write(ends[1], "ping", 4) == 4 && read(ends[0], text, 8) == 4);
	close(ends[0]);
	close(ends[1]);
	free(text);
}

PROBED long handle(long number)
{
	if (number % 20 == 19) {
		db_read(8000);
		usleep(25000);
	}
	use_libc();
	parse("GET");
	match(&(struct order){ .id = number, .side = number % 2 ? SELL : BUY });
	page_flip(0, &(struct framebuffer){ .id = number % 3 });
	return opaque(db_read(1000));
}

static void parse_file(const char *path)
{
	FILE *file = fopen(path, "r");
	char line[64];

	REQUIRE(file != NULL);
	while (fgets(line, sizeof(line), file))
		parse(line);
	fclose(file);
}

int main(int argc, char **argv)
{
	if (argc > 1) {
		parse_file(argv[1]);
		return 0;
	}
	setvbuf(stdout, NULL, _IOLBF, 0);
	puts("ready");
	for (long number = 0;; number++) {
		long job = submit(number);

		handle(number);
		finish(job);
		puts("served");
		usleep(1000);
	}
}
