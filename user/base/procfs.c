// SPDX-License-Identifier: MIT
#include "base/procfs.h"

#include <inttypes.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/clock.h"

struct procfs_path procfs_path(pid_t pid, const char *entry)
{
	struct procfs_path path;

	snprintf(path.text, sizeof(path.text), "/proc/%d/%s", pid, entry);
	return path;
}

struct procfs_path procfs_descriptor_path(int fd)
{
	struct procfs_path path;

	snprintf(path.text, sizeof(path.text), "/proc/self/fd/%d", fd);
	return path;
}

FILE *procfs_open(pid_t pid, const char *entry)
{
	return fopen(procfs_path(pid, entry).text, "re");
}

uint64_t procfs_stat_field(pid_t pid, int number)
{
	auto_fclose FILE *stat = procfs_open(pid, "stat");
	char text[2048] = "";

	if (!stat || !fread(text, 1, sizeof(text) - 1, stat))
		return 0;

	/* Field 2 is the command's name in brackets, which may hold anything. */
	const char *before = strrchr(text, ')');

	for (int field = 2; before && field < number; field++)
		before = strchr(before + 1, ' ');
	return before ? strtoull(before, NULL, 10) : 0;
}

int64_t procfs_clock_offset_ns(pid_t pid)
{
	auto_fclose FILE *offsets = procfs_open(pid, "timens_offsets");
	int64_t seconds, ns;

	if (!offsets || fscanf(offsets, "monotonic %" SCNd64 " %" SCNd64, &seconds, &ns) != 2)
		return 0;
	return seconds * NS_PER_SECOND + ns;
}

bool procfs_read_name(pid_t id, char *name, size_t size)
{
	auto_fclose FILE *file = procfs_open(id, "comm");
	size_t length = file ? fread(name, 1, size, file) : 0;

	/* The last byte is a newline, or one too many. */
	name[length ? length - 1 : 0] = '\0';
	return length;
}

pid_t procfs_next_id(DIR *listing)
{
	const struct dirent *entry;
	pid_t id = 0;

	while (!id && listing && (entry = readdir(listing)))
		id = (pid_t)strtol(entry->d_name, NULL, 10);
	return id;
}
