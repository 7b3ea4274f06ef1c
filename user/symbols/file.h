/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#include "base/error.h"

/* In place of a root directory's descriptor: resolve paths as any program of ours would. */
#define OUR_ROOT (-1)
/* Likewise, but fail with -ELOOP at any symbolic link. */
#define OUR_ROOT_WITHOUT_LINKS (-2)

/* Equal for two descriptors of one file, however each was reached, while either stays open. */
struct file_identity {
	dev_t device;
	uint64_t inode;
};

static inline bool file_identity_equal(struct file_identity a, struct file_identity b)
{
	return a.device == b.device && a.inode == b.inode;
}

/* Changes when a file is written. */
struct file_version {
	int64_t size;
	struct timespec modified;
};

static inline struct file_version file_version_of(const struct stat *file)
{
	return (struct file_version){ file->st_size, file->st_mtim };
}

bool file_has_changed(int fd, struct file_version since);

/*
 * Opens a regular file for reading and returns the descriptor. Anything else fails with -ENOEXEC
 * without being opened, so a FIFO cannot block and a device sees nothing. Under a `root` that is a
 * descriptor, neither links nor ".." lead out of it.
 */
int file_open(int root, const char *path, struct error *err);

/* An O_PATH descriptor, which reaches the inode without running its driver's open; or -1. */
int file_locate(int root, const char *path);
