// SPDX-License-Identifier: MIT
/* Throws through the host's function for odd numbers. */
#include <stdexcept>

#include "serve.h"

extern "C" long plugin_inside(long i)
{
	if (i % 2)
		throw std::runtime_error("odd");
	return i;
}

extern "C" void plugin_drive(long (*function)(long), long count)
{
	long caught = 0;

	for (long i = 0; i < count; i++) {
		try {
			REQUIRE(function(i) == i);
		} catch (const std::runtime_error &) {
			caught++;
		}
	}
	REQUIRE(caught == count / 2);
}
