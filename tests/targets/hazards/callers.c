// SPDX-License-Identifier: MIT
/* Calls functions whose result depends on their return address, and prints a sum of the results. */
#include <dlfcn.h>
#include <execinfo.h>
#include <setjmp.h>
#include <sys/wait.h>
#include <unistd.h>

#include "serve.h"

long open_neighbour(void);
long find_next(void);

PROBED long count_frames(void)
{
	void *frames[32];

	return opaque(backtrace(frames, 32));
}

PROBED long above_backtrace(void)
{
	return opaque(count_frames());
}

PROBED long return_address(void)
{
	return opaque((long)__builtin_return_address(0));
}

/* Through the frame pointer, as a home-made stack walker does. */
PROBED long callers_return_address(void)
{
	void **frame = __builtin_frame_address(0);

	return opaque((long)((void **)frame[0])[1]);
}

PROBED long above_frame_walk(void)
{
	return opaque(callers_return_address());
}

static long own_address(void)
{
	return return_address() - (long)return_address;
}

static long walk_frames(void)
{
	return above_frame_walk() - (long)return_address;
}

static long jump_back(void)
{
	jmp_buf landing;

	if (!_setjmp(landing))
		_longjmp(landing, 1);
	return 1;
}

static long start_child(void)
{
	int status;
	pid_t child = vfork();

	if (!child)
		_exit(7);
	REQUIRE(waitpid(child, &status, 0) == child);
	return status;
}

static void print_sum(long (*function)(void), long count)
{
	long sum = 0;

	for (long i = 0; i < count; i++)
		sum += function();
	printf("%ld\n", sum);
}

#define COMMAND(function)                                   \
	static void run_##function(long count, long unused) \
	{                                                   \
		print_sum(function, count);                 \
	}

COMMAND(jump_back)
COMMAND(start_child)
COMMAND(open_neighbour)
COMMAND(find_next)
COMMAND(above_backtrace)
COMMAND(own_address)
COMMAND(walk_frames)

int main(void)
{
	static const struct command commands[] = {
		{ "setjmp", run_jump_back },	      { "vfork", run_start_child },
		{ "dlopen", run_open_neighbour },     { "dlsym", run_find_next },
		{ "backtrace", run_above_backtrace }, { "address", run_own_address },
		{ "frames", run_walk_frames },
	};

	return SERVE(commands);
}
