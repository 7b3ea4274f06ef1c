/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdint.h>
#include <time.h>

#define NS_PER_US 1000LL
#define NS_PER_MS 1000000LL
#define NS_PER_SECOND 1000000000LL

static inline int64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

static inline int64_t monotonic_ns(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}

static inline double seconds_of(double ns)
{
	return ns / NS_PER_SECOND;
}

static inline struct timespec timespec_of(int64_t ns)
{
	return (struct timespec){ ns / NS_PER_SECOND, ns % NS_PER_SECOND };
}

/* A signal may cut it short. */
static inline void sleep_ns(int64_t ns)
{
	const struct timespec pause = timespec_of(ns);

	nanosleep(&pause, NULL);
}
