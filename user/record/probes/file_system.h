/* SPDX-License-Identifier: MIT */
#pragma once

#include <linux/magic.h>
#include <stdbool.h>
#include <sys/vfs.h>

static inline bool file_system_is_remote(int fd)
{
	struct statfs system;

	return !fstatfs(fd, &system) &&
	       (system.f_type == NFS_SUPER_MAGIC || system.f_type == CIFS_SUPER_MAGIC ||
		system.f_type == SMB2_SUPER_MAGIC);
}
