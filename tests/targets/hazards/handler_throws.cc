// SPDX-License-Identifier: MIT
/* A division by zero becomes an exception. HANDLER is the handler's body. */
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

#include "serve.h"

[[noreturn]] void fail(const std::string &message);
void fail_if(bool condition);

void (*volatile hook)(bool) = fail_if;
std::exception_ptr prepared = std::make_exception_ptr(std::runtime_error("prepared"));
std::vector<std::string> journal;
sigjmp_buf recovery;

static void on_signal(int number)
{
	(void)number;
#ifdef HANDLER
	HANDLER;
#endif
}

extern "C" PROBED long divide(long dividend, long divisor)
{
	return dividend / divisor;
}

int main()
{
	struct sigaction action = {};

	action.sa_handler = on_signal;
	action.sa_flags = SA_NODEFER;
	sigaction(SIGFPE, &action, nullptr);
	for (long i = 0; i < 10; i++) {
		try {
			divide(i, opaque(1 - i % 2));
		} catch (const std::exception &) {
			puts("caught");
		}
	}
}
