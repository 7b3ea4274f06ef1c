// SPDX-License-Identifier: MIT
/* Calls the functions of first_instructions.S, and shows where their breakpoints are. */
#include "serve.h"

#define BREAKPOINT 0xcc

long starts_with_push(long i);
long starts_with_endbr64(long i);
long starts_with_test(long i);
long starts_with_sub(long i);

extern const volatile unsigned char *starts_with_push_site, *starts_with_endbr64_site,
	*starts_with_test_site;

static void call_each(long count, long unused)
{
	for (long i = 0; i < count; i++) {
		REQUIRE(starts_with_push(i) == i + 1);
		REQUIRE(starts_with_endbr64(i) == i + 1);
		REQUIRE(starts_with_test(i) == i + 1);
		REQUIRE(starts_with_sub(i) == i + 1);
	}
}

static void show(const char *name, long (*function)(long), const volatile unsigned char *site)
{
	const volatile unsigned char *entry = (const volatile unsigned char *)function;

	printf("%s%s%s\n", name, entry != site && *entry == BREAKPOINT ? " entry" : "",
	       site && *site == BREAKPOINT ? " emulated" : "");
}

static void show_breakpoints(long unused_a, long unused_b)
{
	show("push", starts_with_push, starts_with_push_site);
	show("endbr64", starts_with_endbr64, starts_with_endbr64_site);
	show("test", starts_with_test, starts_with_test_site);
	show("sub", starts_with_sub, NULL);
}

int main(void)
{
	static const struct command commands[] = {
		{ "call", call_each },
		{ "breakpoints", show_breakpoints },
	};

	return SERVE(commands);
}
