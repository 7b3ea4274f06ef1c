// SPDX-License-Identifier: MIT
/* Functions that call the C++ library. It says "ready", and waits for its input to end. */
#include <cstdio>
#include <set>

#include "traced.h"

TRACED long adds_up(const std::set<long> &numbers)
{
	long sum = 0;

	for (long number : numbers)
		sum += number;
	return sum;
}

TRACED void inserts(std::set<long> &numbers, long number)
{
	numbers.insert(number);
}

TRACED void clears(std::set<long> &numbers)
{
	numbers.erase(numbers.begin());
}

int main(int argc, char **)
{
	std::set<long> numbers;

	inserts(numbers, argc);
	std::puts("ready");
	std::fflush(stdout);
	while (std::getchar() != EOF)
		clears(numbers);
	return adds_up(numbers) != argc;
}
