// SPDX-License-Identifier: MIT
/* C++ names that resemble each other, or a pattern. Each body returns a number of its own. */
#include "serve.h"

namespace shop
{
PROBED long price(int)
{
	return opaque(1);
}

PROBED long price(const char *)
{
	return opaque(2);
}

PROBED long price_list(int)
{
	return opaque(3);
}

template <typename T> PROBED long weigh(T)
{
	return opaque(100 + sizeof(T));
}

struct Shelf {
	PROBED long operator[](long)
	{
		return opaque(4);
	}
	PROBED long operator[](long) const
	{
		return opaque(5);
	}
	PROBED long operator*()
	{
		return opaque(6);
	}
	PROBED long operator*=(long)
	{
		return opaque(7);
	}
};

/* Its name has a lone colon, as FILE:PATTERN does. */
__attribute__((abi_tag("v2"))) PROBED long tagged()
{
	return opaque(8);
}

namespace
{
PROBED long hidden(long (*)(int))
{
	return opaque(9);
}
} // namespace
} // namespace shop

extern "C" PROBED long main_test()
{
	return opaque(10);
}

static void call_all(long count, long unused)
{
	shop::Shelf shelf;
	const shop::Shelf &fixed = shelf;

	for (long i = 0; i < count; i++) {
		REQUIRE(shop::price(0) + shop::price("") + shop::price_list(0) == 6);
		REQUIRE(shop::weigh('a') + shop::weigh(1.0) == 209);
		REQUIRE(shelf[0] + fixed[0] + *shelf + (shelf *= 2) == 22);
		REQUIRE(shop::tagged() + shop::hidden(shop::price_list) + main_test() == 27);
	}
}

int main()
{
	static const command commands[] = { { "all", call_all } };

	return SERVE(commands);
}
