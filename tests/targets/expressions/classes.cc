// SPDX-License-Identifier: MIT
/* Expressions on C++ classes. Each function is called once. */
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

int main()
{
	return Account().describe(Counted{ 77 }, "Dr ", -9).empty();
}
