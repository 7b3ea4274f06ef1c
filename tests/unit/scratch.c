// SPDX-License-Identifier: MIT
#include "tests/unit/scratch.h"

#include <dirent.h>
#include <err.h>
#include <fcntl.h>
#include <limits.h>

#include "base/cleanup.h"

static char folder[PATH_MAX / 2];

void scratch_clear(void)
{
	DIR *listing = opendir(scratch_folder());

	if (!listing)
		err(1, "cannot list %s", folder);
	for (const struct dirent *entry; (entry = readdir(listing));)
		unlinkat(dirfd(listing), entry->d_name, 0);
	closedir(listing);
}

static void remove_folder(void)
{
	scratch_clear();
	rmdir(folder);
}

const char *scratch_folder(void)
{
	if (folder[0])
		return folder;
	snprintf(folder, sizeof(folder), "%s/uprof-test-XXXXXX", getenv("TMPDIR") ?: "/tmp");
	if (!mkdtemp(folder) || atexit(remove_folder))
		err(1, "cannot make %s", folder);
	return folder;
}

const char *scratch_write(const char *name, const void *bytes, size_t size)
{
	static char path[PATH_MAX];
	auto_close int fd = -1;

	snprintf(path, sizeof(path), "%s/%s", scratch_folder(), name);
	/* Some file systems write a truncated file out as it is closed, which is slow. */
	unlink(path);
	fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0700);
	if (fd < 0 || write(fd, bytes, size) != (ssize_t)size)
		err(1, "cannot write %s", path);
	return path;
}
