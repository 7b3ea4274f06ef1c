// SPDX-License-Identifier: MIT
/* Functions that differ in what they do to the stack, in a program that does nothing else to it. */
#include <alloca.h>
#include <dlfcn.h>
#include <execinfo.h>
#include <math.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "traced.h"

volatile long sink;
void (*volatile callback)(void);
static jmp_buf recovery;

TRACED long leaf(long n)
{
	return n * 3 + sink;
}

TRACED long calls_leaf(long n)
{
	return leaf(n) + leaf(n + 1);
}

TRACED long calls_harmless_library(const char *text)
{
	return (long)strlen(text) + (long)cos((double)sink);
}

TRACED long has_switch(long n)
{
	switch (n) {
	case 0:
		return sink + 7;
	case 1:
		return leaf(n) * 2;
	case 2:
		return sink * sink;
	case 3:
		return sink ^ 99;
	case 4:
		return sink / 5;
	case 5:
		return -sink;
	default:
		return 0;
	}
}

TRACED long sleeps(void)
{
	return usleep(1) + 1;
}

TRACED long calls_back(void)
{
	callback();
	return sink;
}

TRACED long has_variable_arrays(long n)
{
	for (long i = 1; i < n; i++) {
		char text[i + 20];

		sink = snprintf(text, sizeof(text), "%ld", i);
	}
	return snprintf(alloca(n + 20), 20, "%ld", n);
}

TRACED long jumps_out(long n)
{
	if (n)
		longjmp(recovery, 1);
	return sink;
}

TRACED long calls_dlopen(void)
{
	return dlopen("libm.so.6", RTLD_NOW) != NULL;
}

TRACED void *jumps_to_dlsym(const char *name)
{
	return dlsym(RTLD_NEXT, name);
}

TRACED void *reads_return_address(void)
{
	return __builtin_return_address(0);
}

TRACED long calls_reader(void)
{
	return reads_return_address() != NULL;
}

TRACED long walks_frames(void)
{
	void **frame = __builtin_frame_address(0);

	return ((long **)frame)[0][1];
}

TRACED long calls_walker(void)
{
	return walks_frames() + 1;
}

TRACED long takes_backtrace(void)
{
	void *frames[16];

	return backtrace(frames, 16) + 1;
}

TRACED long logs(void)
{
	return takes_backtrace() + 1;
}

TRACED long calls_logger(void)
{
	return logs() + 1;
}

TRACED void reports_crash(void)
{
	sink = takes_backtrace();
	abort();
}

TRACED long asserts(long n)
{
	if (n < 0)
		reports_crash();
	return usleep(n) + 1;
}

TRACED long recurses(long n)
{
	if (n)
		sink = recurses(n - 1);
	return sink;
}

long parses_sum(long n);

TRACED long parses_atom(long n)
{
	if (n)
		sink = parses_sum(n - 1);
	return sink;
}

TRACED long parses_product(long n)
{
	return parses_atom(n) + 1;
}

TRACED long parses_sum(long n)
{
	return parses_product(n) + 1;
}

int main(void)
{
	char line[256];

	puts("ready");
	fflush(stdout);
	while (fgets(line, sizeof(line), stdin)) {
		line[strcspn(line, "\n")] = '\0';
		puts(dlopen(line, RTLD_NOW) ? "loaded" : dlerror());
		fflush(stdout);
	}
	return 0;
}
