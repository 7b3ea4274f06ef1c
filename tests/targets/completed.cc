// SPDX-License-Identifier: MIT
/* Names that a shell would take apart unless they are quoted. */
#include <cstdio>
#include <unistd.h>

#define KEPT __attribute__((noinline, used))

namespace shop
{
KEPT int area(int side)
{
	return side * side;
}

KEPT double area(const char *name, double side)
{
	return *name * side;
}

template <typename Item, int Count> struct Shelf {
	KEPT static int capacity()
	{
		return Count * sizeof(Item);
	}
};
} // namespace shop

extern "C" KEPT int handle_order()
{
	return shop::Shelf<long, 3>::capacity();
}

int main()
{
	puts("ready");
	fflush(stdout);
	pause();
	return handle_order();
}
