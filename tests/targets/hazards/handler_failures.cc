// SPDX-License-Identifier: MIT
/* Without optimisation, the helpers of std::string come between a caller and the throw. */
#include <stdexcept>
#include <string>

[[noreturn]] static void raise_error(const std::string &message)
{
	throw std::runtime_error(message);
}

[[noreturn]] void fail(const std::string &message)
{
	raise_error("error: " + message);
}

void fail_if(bool condition)
{
	if (condition)
		fail("condition " + std::to_string(condition));
}
