// SPDX-License-Identifier: MIT
#include <cstdio>

namespace shapes
{
struct Guard {
	~Guard()
	{
		std::fflush(stdout);
	}
};

__attribute__((always_inline)) inline int twice(int value)
{
	return std::printf("%d\n", 2 * value);
}
} // namespace shapes

extern "C" __attribute__((noinline)) void throws(int value)
{
	if (value > 1)
		throw value;
}

extern "C" __attribute__((noinline)) void cleans_up(int value)
{
	shapes::Guard guard;

	throws(value);
}

extern "C" __attribute__((noinline)) void catches(int value)
{
	try {
		cleans_up(value);
	} catch (int) {
		shapes::twice(value);
	}
}

int main(int argc, char **)
{
	catches(argc);
	shapes::twice(argc);
}
