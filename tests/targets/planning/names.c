// SPDX-License-Identifier: MIT
/* A library with each way in which names and bodies fail to pair off. */
#include "traced.h"

volatile long names_sink;

TRACED long work(long n)
{
	return n + names_sink;
}

TRACED long work_test(long n)
{
	return n - names_sink;
}

long work_alias(long n) __attribute__((alias("work")));

/* The program has one too. */
TRACED long leaf(long n)
{
	return n * names_sink;
}

static TRACED long helper(long n)
{
	return n ^ names_sink;
}

TRACED long versioned_old(long n)
{
	return helper(n) + 1;
}

TRACED long versioned_new(long n)
{
	return helper(n) + 2;
}

__asm__(".symver versioned_old, versioned@OLD");
__asm__(".symver versioned_new, versioned@@NEW");

TRACED long split(long n) __asm__("split");
static TRACED long split_part(long n) __asm__("split.part.0");
static TRACED long lone_clone(long n) __asm__("cloned.isra.0");
static TRACED long with_escape(long n) __asm__("\"red\033[31m\"");

static long split_part(long n)
{
	return n / names_sink;
}

long split(long n)
{
	return n ? split_part(n) + 1 : 0;
}

static long lone_clone(long n)
{
	return n % names_sink;
}

static long with_escape(long n)
{
	return n | names_sink;
}

static inline __attribute__((always_inline)) long only_inlined(long n)
{
	return n * n + names_sink;
}

static inline __attribute__((always_inline, used)) long partly_inlined(long n)
{
	return n * n - names_sink;
}

TRACED long inlines(long n)
{
	return only_inlined(n) * only_inlined(n + 1) * partly_inlined(n) * partly_inlined(n + 2) *
	       partly_inlined(n + 3);
}

static TRACED long picked_slow(long n)
{
	return n + 1;
}

static TRACED long picked_fast(long n)
{
	return n + 2;
}

static __attribute__((used)) long (*pick(void))(long)
{
	return names_sink ? picked_slow : picked_fast;
}

long picked(long n) __attribute__((ifunc("pick")));

TRACED long calls_picked(long n)
{
	return picked(n) + 1;
}
