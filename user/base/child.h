/* SPDX-License-Identifier: MIT */
#pragma once

#include <sys/syscall.h>
#include <unistd.h>

/* How a command ended, as a shell and env(1) tell it. */
#define STATUS_NOT_STARTED 125
#define STATUS_CANNOT_RUN 126
#define STATUS_NOT_FOUND 127
#define STATUS_SIGNALLED 128 /* plus the signal's number */

/* For a forked child. A seccomp filter may refuse close_range. */
static inline void close_descriptors_from(int first)
{
	if (!syscall(SYS_close_range, first, ~0U, 0))
		return;
	for (long fd = sysconf(_SC_OPEN_MAX); fd-- > first;)
		close((int)fd);
}
