// SPDX-License-Identifier: MIT

// For each line MILLISECONDS: calls echo() for so long, and answers how many results were wrong.

#include <chrono>
#include <iostream>

static long destroyed;

struct Guard {
	~Guard()
	{
		destroyed++;
	}
};

extern "C" __attribute__((noinline)) long echo(long number)
{
	Guard guard;

	if (number % 8 == 0)
		throw number;
	__asm__ volatile("" : "+r"(number));
	return number;
}

int main()
{
	using clock = std::chrono::steady_clock;
	long number = 0, wrong = 0;

	std::cout << "ready" << std::endl;
	for (long length; std::cin >> length;) {
		const auto end = clock::now() + std::chrono::milliseconds(length);

		while (clock::now() < end) {
			try {
				number++;
				wrong += echo(number) != number || number % 8 == 0;
			} catch (long thrown) {
				wrong += thrown != number || number % 8;
			}
		}
		std::cout << wrong + (destroyed != number) << std::endl;
	}
}
