// SPDX-License-Identifier: MIT
/* Replaces what rebound_callers.c calls, and throws for odd numbers. */
extern "C" long leaf(long value)
{
	if (value % 2)
		throw value;
	return value;
}

long replaces_labs(long value) __asm__("labs");
void replaces_assert_fail() __asm__("__assert_fail");

long replaces_labs(long value)
{
	return leaf(value);
}

void replaces_assert_fail()
{
	throw 1L;
}
