// SPDX-License-Identifier: MIT
#include <stdexcept>
#include <string>

#include "traced.h"

static volatile long seen;

namespace shapes
{
TRACED long area(int side)
{
	return side * seen;
}

TRACED long area(double width, double height)
{
	return static_cast<long>(width * height) + seen;
}

TRACED long checked_area(int side)
{
	if (side < 0)
		throw std::invalid_argument("negative");
	return area(side);
}

TRACED long total(int side)
{
	return checked_area(side) + 1;
}

TRACED long safe_total(int side)
{
	return area(side) + area(1.0, 2.0);
}

TRACED std::string describe(int side)
{
	return std::to_string(side);
}

template <typename T> TRACED T twice(T value)
{
	return value + value + static_cast<T>(seen);
}

template int twice(int);
template long twice(long);

struct Grid {
	long operator[](int index);
	long operatorx(int index);
};

TRACED long Grid::operator[](int index)
{
	return index + seen;
}

TRACED long Grid::operatorx(int index)
{
	return index - seen;
}
} // namespace shapes

TRACED long catches(int side)
{
	try {
		return shapes::total(side);
	} catch (const std::exception &) {
		return -1;
	}
}

int main(int argc, char **)
{
	return catches(argc) < 0;
}
