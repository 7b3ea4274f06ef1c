// SPDX-License-Identifier: MIT
/* Busy functions whose names need demangling, two of them overloads. */
#include "serve.h"

static inline __attribute__((always_inline)) void spin(long ms)
{
	long end = read_clock(CLOCK_THREAD_CPUTIME_ID) + ms * 1000000;

	while (read_clock(CLOCK_THREAD_CPUTIME_ID) < end)
		for (long i = 0; i < 100000; i = opaque(i + 1))
			;
}

namespace shop
{
struct Till {
	PROBED void ring(int ms)
	{
		spin(ms);
	}
	PROBED void ring(double ms)
	{
		spin(static_cast<long>(ms));
	}
};

template <typename Number> PROBED void count(Number ms)
{
	spin(ms);
}
} // namespace shop

static void work(long ms, long unused)
{
	shop::Till till;

	till.ring(static_cast<int>(ms));
	till.ring(static_cast<double>(ms));
	shop::count(ms);
}

int main()
{
	static const struct command commands[] = { { "work", work } };

	return SERVE(commands);
}
