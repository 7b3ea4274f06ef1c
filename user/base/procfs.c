// SPDX-License-Identifier: MIT
#include "base/procfs.h"

#include <inttypes.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/clock.h"

FILE *procfs_open(pid_t pid, const char *entry)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, entry);
	return fopen(path, "re");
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
