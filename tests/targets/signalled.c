// SPDX-License-Identifier: MIT
/* Tells of each signal that would stop it. With an argument, it prints that and only waits. */
#include <dlfcn.h>
#include <signal.h>
#include <unistd.h>

#include "serve.h"

PROBED long work(long value)
{
	return opaque(value) + 1;
}

static void tell(int number)
{
	const char *line = number == SIGINT   ? "got INT\n"
			   : number == SIGHUP ? "got HUP\n"
					      : "got TERM\n";

	REQUIRE(write(STDOUT_FILENO, line, strlen(line)) > 0);
}

static void print_pid(long a, long b)
{
	printf("%d\n", getpid());
}

static void leave_group(long a, long b)
{
	REQUIRE(!setpgid(0, 0));
}

static void become(long user, long b)
{
	REQUIRE(!setuid(user));
}

static void load(long a, long b)
{
	REQUIRE(dlopen("libm.so.6", RTLD_NOW) != NULL);
	work(a);
}

int main(int argc, char **argv)
{
	static const struct command commands[] = {
		{ "pid", print_pid },
		{ "leave", leave_group },
		{ "become", become },
		{ "load", load },
	};
	struct sigaction action = { .sa_handler = tell, .sa_flags = SA_RESTART };

	sigfillset(&action.sa_mask);
	sigaction(SIGHUP, &action, NULL);
	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	if (argc == 1)
		return SERVE(commands);
	printf("%s %d\n", argv[1], getpid());
	fflush(stdout);
	for (;;)
		pause();
}
