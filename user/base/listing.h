/* SPDX-License-Identifier: MIT */
#pragma once

#include <dirent.h>
#include <fcntl.h>

#include "base/cleanup.h"

/* The entries of a folder in `parent`, which may be "." but not a link. NULL with errno set. */
static inline DIR *listing_open(int parent, const char *name)
{
	auto_close int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	DIR *listing = fd < 0 ? NULL : fdopendir(fd);

	if (listing)
		take_descriptor(&fd);
	return listing;
}
