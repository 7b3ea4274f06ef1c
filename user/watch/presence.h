/* SPDX-License-Identifier: MIT */
#pragma once

#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>

/*
 * A watcher shows itself in a folder by a lock on one byte of it, numbered by a token. That needs
 * no file, and goes when the watcher does. Where locks do not work, nobody is seen.
 */

static inline struct flock presence_lock(short type, uint64_t token)
{
	return (struct flock){ .l_type = type, .l_start = (off_t)(token >> 2), .l_len = 1 };
}

/* Lasts until `folder` is closed. */
static inline void presence_show(int folder, uint64_t token)
{
	struct flock lock = presence_lock(F_RDLCK, token);

	fcntl(folder, F_OFD_SETLK, &lock);
}

/* Neither of these sees what was shown through `folder` itself. */
static inline bool presence_of(int folder, uint64_t token)
{
	struct flock lock = presence_lock(F_WRLCK, token);

	return !fcntl(folder, F_OFD_GETLK, &lock) && lock.l_type != F_UNLCK;
}

static inline bool presence_of_anyone(int folder)
{
	struct flock lock = { .l_type = F_WRLCK };

	return !fcntl(folder, F_OFD_GETLK, &lock) && lock.l_type != F_UNLCK;
}
