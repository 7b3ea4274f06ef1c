// SPDX-License-Identifier: MIT
#include "base/writing.h"

#include <errno.h>
#include <unistd.h>

int write_all(int fd, const void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t written = write(fd, (const char *)data + done, size - done);

		if (written < 0 && errno == EINTR)
			continue;
		if (written <= 0)
			return written ? -errno : -EIO;
		done += written;
	}
	return 0;
}

int stream_status(FILE *stream)
{
	return ferror_unlocked(stream) ? -(errno ?: EIO) : 0;
}

const char *write_remedy(int error_number)
{
	switch (error_number) {
	case ENOSPC:
	case EDQUOT:
		return "free some space, or choose another disk with -o";
	case EFBIG:
		return "raise the file-size limit (ulimit -f)";
	case ENOENT:
		return "its folder is missing, so make it, or choose another with -o";
	default:
		return "choose a place that you can write to with -o";
	}
}

struct sigaction size_signal_ignore(void)
{
	const struct sigaction ignore = { .sa_handler = SIG_IGN };
	struct sigaction previous = { 0 };

	sigaction(SIGXFSZ, &ignore, &previous);
	return previous;
}

void size_signal_restore(const struct sigaction *previous)
{
	sigaction(SIGXFSZ, previous, NULL);
}
