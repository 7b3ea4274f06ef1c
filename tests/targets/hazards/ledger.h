/* SPDX-License-Identifier: MIT */
/* Lets a test match each call with its row: the call returns the time read just before it. */
#pragma once

#include <unistd.h>

#include "serve.h"

static inline void call_and_log(long (*function)(long), long count)
{
	for (long i = 0; i < count; i++) {
		long before = read_clock(CLOCK_MONOTONIC);

		REQUIRE(function(before) == before);
		printf("%d %d %ld %ld\n", getpid(), gettid(), before, read_clock(CLOCK_MONOTONIC));
	}
}
