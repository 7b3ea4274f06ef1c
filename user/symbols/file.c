// SPDX-License-Identifier: MIT
#include "symbols/file.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include "base/cleanup.h"
#include "base/procfs.h"

#define RESOLVE_ATTEMPTS 8

int file_locate(int root, const char *path)
{
	struct open_how how = {
		.flags = O_PATH | O_CLOEXEC,
		.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS,
	};
	int fd = -1;

	if (root == OUR_ROOT)
		return open(path, O_PATH | O_CLOEXEC);
	if (root == OUR_ROOT_WITHOUT_LINKS) {
		root = AT_FDCWD;
		how.resolve = RESOLVE_NO_SYMLINKS;
	}
	/* A rename or mount anywhere on the machine makes a walk through ".." ask for a retry. */
	for (int attempt = 0; attempt < RESOLVE_ATTEMPTS; attempt++) {
		fd = (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
		if (fd >= 0 || errno != EAGAIN)
			break;
	}
	return fd;
}

bool file_has_changed(int fd, struct file_version since)
{
	struct stat now;

	return !fstat(fd, &now) &&
	       (now.st_size != since.size || now.st_mtim.tv_sec != since.modified.tv_sec ||
		now.st_mtim.tv_nsec != since.modified.tv_nsec);
}

/* These pass for regular files, but reading one can block or act on a device. */
static bool is_kernel_interface(int fd)
{
	struct statfs system;

	return !fstatfs(fd, &system) &&
	       (system.f_type == PROC_SUPER_MAGIC || system.f_type == SYSFS_MAGIC ||
		system.f_type == DEBUGFS_MAGIC || system.f_type == TRACEFS_MAGIC);
}

static const char *irregular_kind(int fd, mode_t mode)
{
	switch (mode & S_IFMT) {
	case S_IFREG:
		return is_kernel_interface(fd) ? "a kernel interface" : NULL;
	case S_IFDIR:
		return "a directory";
	case S_IFIFO:
		return "a FIFO";
	case S_IFSOCK:
		return "a socket";
	default:
		return "a device";
	}
}

static int fail_open(struct error *err, int code, const char *path)
{
	return fail(err, code, "cannot open %s: %s%s", path, strerror(-code),
		    code == -EACCES ? "; run as root or with CAP_DAC_READ_SEARCH" : "");
}

int file_open(int root, const char *path, struct error *err)
{
	auto_close int located = file_locate(root, path);
	struct stat status;

	if (located < 0 || fstat(located, &status))
		return fail_open(err, -errno, path);

	const char *kind = irregular_kind(located, status.st_mode);

	if (kind)
		return fail(err, -ENOEXEC, "%s is %s, not a regular ELF file", path, kind);

	/* Without O_NONBLOCK, the owner could stall us by holding a lease. */
	int fd = open(procfs_descriptor_path(located).text, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (fd < 0 && errno == ENOENT)
		return fail(err, -ENOENT, "cannot open %s: mount /proc for this pid namespace",
			    path);
	return fd < 0 ? fail_open(err, -errno, path) : fd;
}
