// SPDX-License-Identifier: MIT
/* Control flow as compilers make it. Prints a checksum, and each function's count of its calls. */
#include <stdio.h>
#include <stdlib.h>

#define TRACED __attribute__((noinline))

/* clang-format off */
#define FUNCTIONS(each) \
	each(flow_leaf) each(flow_switch) each(flow_goto) each(flow_rare) each(flow_cold) \
	each(flow_tail) each(flow_pointer) each(flow_library) each(flow_array)
/* clang-format on */

#define DECLARE(name)    \
	long name(long); \
	static volatile long name##_calls;
FUNCTIONS(DECLARE)

static long (*volatile callee)(long) = flow_leaf;
static volatile long sink;

TRACED long flow_leaf(long n)
{
	flow_leaf_calls++;
	return n + 1;
}

TRACED long flow_switch(long n)
{
	flow_switch_calls++;
	switch (n % 8) {
	case 0:
		return sink + 3;
	case 1:
		return flow_leaf(n);
	case 2:
		return sink * n;
	case 3:
		return callee(n);
	case 4:
		return sink ^ n;
	case 6:
		return sink - n;
	default:
		return 9;
	}
}

TRACED long flow_goto(long n)
{
	static const void *const steps[] = { &&add, &&twice, &&done };
	long total = 0;

	flow_goto_calls++;
	goto *steps[n % 3];
add:
	total += n++;
	goto *steps[n % 3];
twice:
	total += 2 * n++;
	goto *steps[n % 3];
done:
	return total;
}

TRACED __attribute__((cold)) long flow_rare(long n)
{
	flow_rare_calls++;
	return n - 1;
}

TRACED long flow_cold(long n)
{
	flow_cold_calls++;
	if (n % 5 == 0) {
		sink = flow_rare(n);
		return sink + flow_rare(n + 1) * n;
	}
	if (n < 0)
		abort();
	return n;
}

TRACED long flow_tail(long n)
{
	flow_tail_calls++;
	return n % 2 ? flow_switch(n) : flow_goto(n);
}

TRACED long flow_pointer(long n)
{
	flow_pointer_calls++;
	return callee(n);
}

TRACED long flow_library(long n)
{
	flow_library_calls++;
	return strtol(n % 2 ? "17" : "4", NULL, 10);
}

TRACED long flow_array(long n)
{
	volatile long items[n + 1] __attribute__((aligned(64)));

	flow_array_calls++;
	items[n] = flow_leaf(n);
	return items[n];
}

int main(void)
{
	long total = 0;

	for (long n = 0; n < 48; n++) {
#define CALL(name) total += name(n);
		FUNCTIONS(CALL)
	}
	printf("checksum %ld\n", total);
#define PRINT(name) printf(#name " %ld\n", name##_calls);
	FUNCTIONS(PRINT)
	return 0;
}
