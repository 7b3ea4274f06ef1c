/* SPDX-License-Identifier: MIT */
#pragma once

#include <sys/syscall.h>
#include <unistd.h>

/* For a child. A seccomp filter may refuse close_range. */
static inline void close_descriptors_from(int first)
{
	if (!syscall(SYS_close_range, first, ~0U, 0))
		return;
	for (long fd = sysconf(_SC_OPEN_MAX); fd-- > first;)
		close((int)fd);
}
