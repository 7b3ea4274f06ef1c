/* SPDX-License-Identifier: MIT */
#pragma once

#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>

/*
 * A process shows itself to others by read locks on bytes of a file or folder that all have open.
 * That writes nothing, and goes when the descriptor does. Where locks do not work, nobody is seen.
 */

/* `count` bytes, or all from `first` on if that is 0. They must lie below 2^63. */
struct presence {
	uint64_t first;
	uint64_t count;
};

#define PRESENCE_ANYWHERE ((struct presence){ 0 })

static inline struct presence presence_of_token(uint64_t token)
{
	return (struct presence){ token >> 2, 1 };
}

static inline struct flock presence_lock(short type, struct presence at)
{
	return (struct flock){ .l_type = type,
			       .l_start = (off_t)at.first,
			       .l_len = (off_t)at.count };
}

static inline void presence_show(int fd, struct presence at)
{
	struct flock lock = presence_lock(F_RDLCK, at);

	fcntl(fd, F_OFD_SETLK, &lock);
}

static inline void presence_withdraw(int fd, struct presence at)
{
	struct flock lock = presence_lock(F_UNLCK, at);

	fcntl(fd, F_OFD_SETLK, &lock);
}

/* Does not see what was shown through `fd` itself. */
static inline bool presence_is_seen(int fd, struct presence at)
{
	struct flock lock = presence_lock(F_WRLCK, at);

	return !fcntl(fd, F_OFD_GETLK, &lock) && lock.l_type != F_UNLCK;
}
