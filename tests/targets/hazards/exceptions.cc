// SPDX-License-Identifier: MIT
/* Leaves `f` by exceptions and thread exits. Call i returns i if i is even, and raises if odd. */
#include <pthread.h>
#include <unistd.h>

#include <stdexcept>

#include "serve.h"

static long destroyed;

struct Guard {
	~Guard()
	{
		destroyed++;
	}
};

static void throw_error()
{
	throw std::runtime_error("odd");
}

static void exit_thread()
{
	pthread_exit(nullptr);
}

static void cancel_thread()
{
	pthread_cancel(pthread_self());
	pause();
}

static void (*volatile leave)();

extern "C" {
long c_between(long (*callback)(long), long i);

PROBED long arithmetic(long i)
{
	return opaque(i);
}

PROBED long callee(long i)
{
	if (i % 2)
		leave();
	return opaque(i);
}

PROBED long f(long i)
{
	return opaque(callee(i));
}

PROBED long with_cleanup(long i)
{
	Guard guard;

	return opaque(f(i));
}

PROBED long rethrows(long i)
{
	try {
		return opaque(f(i));
	} catch (...) {
		throw;
	}
}

PROBED long catches(long i)
{
	try {
		return opaque(f(i));
	} catch (const std::runtime_error &) {
		return -1;
	}
}
}

static long through_c(long i)
{
	return opaque(c_between(f, i));
}

template <long (*function)(long)> static void call_and_catch(long count, long unused)
{
	long caught = 0;

	leave = throw_error;
	destroyed = 0;
	for (long i = 0; i < count; i++) {
		try {
			REQUIRE(function(arithmetic(i)) == i);
		} catch (const std::runtime_error &) {
			caught++;
		}
	}
	REQUIRE(caught == count / 2);
	REQUIRE(destroyed == (function == with_cleanup ? count : 0));
}

static void call_catches(long count, long unused)
{
	leave = throw_error;
	for (long i = 0; i < count; i++)
		REQUIRE(catches(i) == (i % 2 ? -1 : i));
}

static void *guarded_thread(void *number)
{
	long i = *static_cast<long *>(number);
	Guard guard;

	REQUIRE(f(i) == i && i % 2 == 0);
	return nullptr;
}

template <void (*how)()> static void call_on_threads(long count, long unused)
{
	leave = how;
	destroyed = 0;
	for (long i = 0; i < count; i++) {
		pthread_t thread;

		REQUIRE(pthread_create(&thread, nullptr, guarded_thread, &i) == 0);
		pthread_join(thread, nullptr);
	}
	REQUIRE(destroyed == count);
}

int main()
{
	static const command commands[] = {
		{ "f", call_and_catch<f> },
		{ "with_cleanup", call_and_catch<with_cleanup> },
		{ "rethrows", call_and_catch<rethrows> },
		{ "c_between", call_and_catch<through_c> },
		{ "catches", call_catches },
		{ "exit", call_on_threads<exit_thread> },
		{ "cancel", call_on_threads<cancel_thread> },
	};

	return SERVE(commands);
}
