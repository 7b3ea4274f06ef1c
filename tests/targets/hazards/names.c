// SPDX-License-Identifier: MIT
/* Names that stand for several bodies, or for none. Each body returns a number of its own. */
#include "serve.h"

long call_other_twin(void), versioned(void), versioned_old(void), interposed(void);
__asm__(".symver versioned_old, versioned@OLD");

static PROBED long twin(void)
{
	return opaque(1);
}

PROBED long aliased(void)
{
	return opaque(5);
}

long aliased_too(void) __attribute__((alias("aliased")));
long aliased_weakly(void) __attribute__((weak, alias("aliased")));

/* Named as compilers name their clones, whichever compiler builds this. */
#define CLONE(function, symbol, value)                     \
	static PROBED long function(void) __asm__(symbol); \
	static long function(void)                         \
	{                                                  \
		return opaque(value);                      \
	}

CLONE(clone_isra, "cloned.isra.0", 6)
CLONE(clone_constprop, "cloned.constprop.0", 7)
CLONE(clone_llvm, "cloned.llvm.4815162342", 8)
CLONE(clone_of_clone, "cloned.constprop.1.isra.0", 9)
CLONE(clone_part, "parted.part.0", 10)
CLONE(other_part, "parted_by_call.part.0", 12)

/* The head of a partly inlined function jumps to, or calls, the rest of it. */
PROBED long parted(long quick)
{
	return quick ? 11 : clone_part();
}

PROBED long parted_by_call(long quick)
{
	return quick ? 13 : opaque(other_part());
}

static PROBED long passed_over(void)
{
	return opaque(14);
}

static PROBED long chosen(void)
{
	return opaque(15);
}

long (*resolve(void))(void)
{
	return opaque(1) ? chosen : passed_over;
}

long indirect(void) __attribute__((ifunc("resolve")));

static inline __attribute__((always_inline)) long partly_inlined(long i)
{
	return opaque(i * 3);
}

static inline __attribute__((always_inline)) long wholly_inlined(long i)
{
	return opaque(i * 5);
}

long (*volatile out_of_line)(long) = partly_inlined;

/* The library has one too, which this hides. */
PROBED long interposed(void)
{
	return opaque(16);
}

static void call_all(long count, long unused)
{
	for (long i = 0; i < count; i++) {
		REQUIRE(twin() == 1 && call_other_twin() == 2);
		REQUIRE(versioned_old() == 3 && versioned() == 4);
		REQUIRE((i % 2 ? aliased_too() : aliased_weakly()) == 5);
		REQUIRE(clone_isra() + clone_constprop() + clone_llvm() + clone_of_clone() == 30);
		REQUIRE(parted(0) == 10 && parted(1) == 11);
		REQUIRE(parted_by_call(0) == 12 && parted_by_call(1) == 13);
		REQUIRE(passed_over() == 14 && indirect() == 15 && interposed() == 16);
		REQUIRE(partly_inlined(i) + partly_inlined(i + 1) == 6 * i + 3);
		REQUIRE(wholly_inlined(i) + wholly_inlined(1) + wholly_inlined(2) == 5 * i + 15);
	}
}

/* Prints the destination, which is what memcpy returns. */
static void call_memcpy(long count, long unused)
{
	static char to[4096], from[4096];

	for (long i = 0; i < count; i++) {
		size_t bytes = (size_t)opaque(1L << i % 13);

		memset(from, (int)i + 1, sizeof(from));
		memcpy(to, from, bytes);
		REQUIRE(memcmp(to, from, bytes) == 0);
	}
	printf("%ld\n", (long)to);
}

int main(void)
{
	static const struct command commands[] = { { "all", call_all }, { "memcpy", call_memcpy } };

	return SERVE(commands);
}
