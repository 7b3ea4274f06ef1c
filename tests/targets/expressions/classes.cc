// SPDX-License-Identifier: MIT
/* Expressions on C++ classes. Each function is called once. */
#include <memory>
#include <string>

#include "truth.h"

enum class Colour : unsigned char {
	red = 1,
	blue = 200
};

struct Named {
	virtual ~Named() = default;
	int id = -4;
};

struct Counted {
	long count = 5;
};

struct Shared {
	long common = 6;
};

struct Account : Named, Counted, virtual Shared {
	Colour colour = Colour::blue;
	std::string owner = "a name too long to be stored in place";

	std::string describe(const Counted &other, std::string prefix, const int &width) const;
};

PROBED std::string Account::describe(const Counted &other, std::string prefix,
				     const int &width) const
{
	SAME(this->id);
	SAME(this->count);
	SAME(this->colour);
	NUMBER("this->colour == blue", colour == Colour::blue);
	SAME(other.count);
	SAME(width);
	STRING("str(this->owner._M_dataplus._M_p)", owner.c_str());
	NUMBER("prefix._M_string_length", prefix.size());
	prefix += owner;
	NUMBER("ret._M_string_length", prefix.size());
	return prefix;
}

struct Empty {
};

struct Pair {
	static long instances;
	int first;
	unsigned int second : 4;
};

struct Gauge {
	long level;

	Gauge(Empty empty, Pair pair, std::unique_ptr<long> owned, long start);
};

PROBED Gauge::Gauge(Empty empty, Pair pair, std::unique_ptr<long> owned, long start) : level(start)
{
	SAME(pair.first);
	SAME(pair.second);
	SAME(start);
	NUMBER("this->level@exit", level);
	REQUIRE(*owned == 1);
	opaque(0);
}

int main()
{
	Gauge gauge(Empty(), Pair{ -2, 9 }, std::make_unique<long>(1), 31);

	return Account().describe(Counted{ 77 }, "Dr ", -9).empty();
}
