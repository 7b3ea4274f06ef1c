// SPDX-License-Identifier: MIT
#include <linux/magic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/cleanup.h"
#include "base/procfs.h"
#include "symbols/file.h"
#include "symbols/mappings.h"
#include "symbols/maps_line.h"
#include "symbols/process.h"

static bool is_listed_as(uint64_t address, const struct mapping *wanted)
{
	auto_fclose FILE *maps = fopen("/proc/self/maps", "re");
	auto_free char *line = NULL;
	size_t capacity = 0;
	struct mapping ours;
	bool executable;

	while (maps && getline(&line, &capacity, maps) > 0)
		if (maps_line_parse(line, &ours, &executable) && ours.start == address)
			return ours.device == wanted->device && ours.inode == wanted->inode;
	return false;
}

static bool is_mapped_file(int fd, const struct mapping *mapping)
{
	struct stat status;

	if (!fstat(fd, &status) && status.st_dev == mapping->device &&
	    status.st_ino == mapping->inode)
		return true;

	/* Where stat() and maps number a file differently, see how maps numbers this one. */
	void *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, fd, 0);

	if (page == MAP_FAILED)
		return false;

	bool same = is_listed_as((uintptr_t)page, mapping);

	munmap(page, 1);
	return same;
}

static int open_if_mapped(int root, const char *path, const struct mapping *mapping, bool *denied)
{
	struct error ignored;
	auto_close int fd = file_open(root, path, &ignored);

	*denied |= fd == -EACCES;
	return fd >= 0 && is_mapped_file(fd, mapping) ? take_descriptor(&fd) : -ENOENT;
}

static int open_by_name(pid_t tid, const struct mapping *mapping, bool *denied)
{
	struct error ignored;
	const struct procfs_path program = procfs_path(tid, "exe");

	int fd = mapping->is_program ? open_if_mapped(OUR_ROOT, program.text, mapping, denied)
				     : -ENOENT;

	if (fd >= 0)
		return fd;

	auto_close int root = process_open_root(tid, &ignored);

	/* After a chroot the listed path starts above the target's root, so try each tail of it. */
	for (const char *tail = mapping->path; root >= 0 && tail && fd < 0;
	     tail = strchr(tail + 1, '/'))
		fd = open_if_mapped(root, tail, mapping, denied);
	/* A daemon may have left its libraries outside the root that it moved to. */
	return fd >= 0 ? fd
		       : open_if_mapped(OUR_ROOT_WITHOUT_LINKS, mapping->path, mapping, denied);
}

static bool is_on_overlay(int fd)
{
	struct statfs system;

	return !fstatfs(fd, &system) && system.f_type == OVERLAYFS_SUPER_MAGIC;
}

int mapping_open(const struct mappings *mappings, const struct mapping *mapping, struct error *err)
{
	pid_t tid = process_live_thread(mappings->pid, err);
	bool denied = false, is_copied_up = false;
	char link[96];

	if (tid < 0)
		return tid;
	snprintf(link, sizeof(link), "/proc/%d/map_files/%lx-%lx", tid, mapping->start,
		 mapping->end);

	int direct = file_open(OUR_ROOT, link, err);

	if (direct == -ENOEXEC)
		return fail(err, direct, "%s is not a regular file", mapping->path);
	if (direct >= 0 && is_mapped_file(direct, mapping))
		return direct;
	if (direct >= 0) {
		is_copied_up = is_on_overlay(direct);
		close(direct);
		direct = -ENOENT;
	}

	int fd = open_by_name(tid, mapping, &denied);

	if (fd >= 0)
		return fd;
	if (process_live_thread(mappings->pid, err) < 0)
		return -ESRCH;
	if (denied)
		return fail(err, -EACCES,
			    "cannot open %s: permission denied; "
			    "run as root or with CAP_DAC_READ_SEARCH",
			    mapping->path);
	if (direct == -EPERM || direct == -EACCES)
		return fail(err, -EACCES,
			    "%s was deleted or replaced after process %d mapped it; to open the "
			    "mapped file, run as root or with CAP_CHECKPOINT_RESTORE and "
			    "CAP_DAC_READ_SEARCH",
			    mapping->path, mappings->pid);
	if (is_copied_up)
		return fail(
			err, -ESTALE,
			"overlayfs has copied %s up (after a write, chmod or touch) since process %d "
			"mapped it, so it cannot be probed; restart the process",
			mapping->path, mappings->pid);
	if (direct == -ENOENT)
		return fail(err, direct, "process %d no longer maps %s", mappings->pid,
			    mapping->path);
	return fail(err, direct, "cannot open %s: %s", mapping->path, strerror(-direct));
}
