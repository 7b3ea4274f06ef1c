// SPDX-License-Identifier: MIT
/* Calls the functions of instructions.S, and checks each result. */
#include <emmintrin.h>

#include "serve.h"

typedef __m128i vector_function(__m128i, __m128i);
typedef long number_function(long);

vector_function vex_70, vex_74, vex_77, vex_78, vex_7e, vex_7f, vex_eb;
vector_function vex_70_push, vex_74_push, vex_77_push, vex_78_push, vex_7e_push, vex_7f_push,
	vex_eb_push;
number_function evex_broadcast, odd_plain, odd_lock, odd_segment, odd_notrack, odd_sizeless,
	wide_constant, split, count_down, count_down_push;

static void call_vectors(long count, long unused)
{
	static const struct {
		vector_function *forms[2];
		int expected[4];
	} cases[] = {
		{ { vex_70, vex_70_push }, { 4, 3, 2, 1 } },
		{ { vex_74, vex_74_push }, { -1, -1, -1, -1 } },
		{ { vex_77, vex_77_push }, { 0, 0, 0, 0 } },
		{ { vex_78, vex_78_push }, { 0x01010101, 0x01010101, 0x01010101, 0x01010101 } },
		{ { vex_7e, vex_7e_push }, { 1, 2, 0, 0 } },
		{ { vex_7f, vex_7f_push }, { 1, 2, 3, 4 } },
		{ { vex_eb, vex_eb_push }, { 17, 18, 19, 20 } },
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
		for (long n = 0; n < 2 * count; n++) {
			__m128i got = cases[i].forms[n % 2](_mm_set1_epi32(16),
							    _mm_setr_epi32(1, 2, 3, 4));

			REQUIRE(memcmp((char *)&got, cases[i].expected, sizeof(got)) == 0);
		}
	}
}

static void call_odd(long count, long unused)
{
	for (long i = 0; i < count; i++) {
		REQUIRE(odd_plain(i) == i + 1 && odd_lock(i) == i + 1 && odd_segment(i) == i + 1);
		REQUIRE(odd_notrack(i) == i + 1 && odd_sizeless(i) == i + 1);
	}
}

static void call_split(long count, long unused)
{
	for (long i = 0; i < count; i++)
		REQUIRE(split(i) == i && wide_constant(i) == 0x55c355c355c35555);
}

static void call_loops(long count, long turns)
{
	for (long i = 0; i < count; i++)
		REQUIRE(count_down(turns) == 42 && count_down_push(turns) == 42);
}

/* Prints the first byte of each vector function, where a breakpoint would show. */
static void print_first_bytes(long unused_a, long unused_b)
{
	const void *functions[] = { vex_70,	 vex_74,      vex_77,	     vex_78,
				    vex_7e,	 vex_7f,      vex_eb,	     vex_70_push,
				    vex_74_push, vex_77_push, vex_78_push,   vex_7e_push,
				    vex_7f_push, vex_eb_push, evex_broadcast };

	for (size_t i = 0; i < sizeof(functions) / sizeof(functions[0]); i++)
		printf("%x\n", *(const volatile unsigned char *)functions[i]);
}

static void print_address(long unused_a, long unused_b)
{
	printf("%p\n", (void *)wide_constant);
}

int main(void)
{
	static const struct command commands[] = {
		{ "vectors", call_vectors },	{ "odd", call_odd },
		{ "split", call_split },	{ "loops", call_loops },
		{ "bytes", print_first_bytes }, { "address", print_address },
	};

	return SERVE(commands);
}
