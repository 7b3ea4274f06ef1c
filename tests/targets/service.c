// SPDX-License-Identifier: MIT
/* A service whose time is in known places: service requests|one_loop. It runs until it is killed.
 */
#include <stdbool.h>

#include "serve.h"

static volatile long sink;

PROBED long tiny(long i)
{
	return opaque(i * 3);
}

static inline __attribute__((always_inline)) void burn(long turns)
{
	for (long i = 0; i < turns; i++)
		sink += i;
}

PROBED void parse_request(void)
{
	burn(300000);
}

PROBED void store_request(void)
{
	burn(600000);
	for (long i = 0; i < 100000; i++)
		sink = tiny(i);
}

PROBED void count_request(void)
{
	burn(10);
}

PROBED void handle_request(void)
{
	parse_request();
	store_request();
	count_request();
	opaque(0);
}

PROBED void serve_forever(bool has_requests)
{
	while (sink != -1) {
		if (has_requests)
			handle_request();
		else
			burn(1000);
	}
}

int main(int argc, char **argv)
{
	REQUIRE(argc == 2);
	puts("ready");
	fflush(stdout);
	serve_forever(!strcmp(argv[1], "requests"));
	return (int)opaque(0);
}
