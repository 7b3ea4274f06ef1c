// SPDX-License-Identifier: MIT
/* Results that are narrower than their register. */
#include <stdio.h>

static volatile long seed = -17;

__attribute__((noinline)) int status(void)
{
	return (int)seed;
}

__attribute__((noinline)) unsigned char low_byte(void)
{
	return (unsigned char)seed;
}

__attribute__((noinline)) long *pair(void)
{
	static long words[] = { 5, 6 };

	words[1] = seed;
	return words;
}

int main(void)
{
	int code = status();

	printf("status\tret\t%d\nstatus\tret < 0\t%d\n", code, code < 0);
	printf("low_byte\tret\t%d\n", low_byte());
	printf("pair\t*(ret + 8)\t%ld\n", pair()[1]);
	return 0;
}
