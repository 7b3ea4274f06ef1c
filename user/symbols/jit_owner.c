// SPDX-License-Identifier: MIT
#include "symbols/jit_owner.h"

#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/procfs.h"
#include "base/text.h"
#include "symbols/file.h"
#include "symbols/process.h"

#define START_TIME_FIELD 22
/* Files' times are coarse, and the wall clock may have been stepped. */
#define STALE_MARGIN_SECONDS 2

#define CHROMIUM_REMEDY "start it with --js-flags=--perf-basic-prof and --no-sandbox"
#define NODE_REMEDY "start node with --perf-basic-prof or --perf-prof"
#define PYTHON_REMEDY "start Python 3.12 or later with -X perf"

static const struct {
	const char *file_prefix;
	const char *remedy;
} runtimes[] = {
	{ "node", NODE_REMEDY },
	{ "libnode", NODE_REMEDY },
	{ "chrom", CHROMIUM_REMEDY },
	{ "python", PYTHON_REMEDY },
	{ "libpython", PYTHON_REMEDY },
	{ "libjvm", "run 'jcmd PID Compiler.perfmap' while uprof records, and start java with "
		    "-XX:+PreserveFramePointer" },
	{ "libcoreclr", "start it with DOTNET_PerfMapEnabled=1" },
	{ "beam", "start erl with +JPperf true" },
};

/* The last number on the line that starts with `key`. */
static bool read_status(pid_t pid, const char *key, long *value)
{
	auto_fclose FILE *status = procfs_open(pid, "status");
	auto_free char *line = NULL;
	size_t capacity = 0;

	while (status && getline(&line, &capacity, status) > 0) {
		if (text_starts_with(line, key) && strchr(line, '\t')) {
			*value = strtol(strrchr(line, '\t'), NULL, 10);
			return true;
		}
	}
	return false;
}

static const char *find_remedy(pid_t pid)
{
	auto_cleanup(mappings_free) struct mappings mappings = { 0 };
	struct error ignored;

	mappings_read(pid, &mappings, &ignored);
	vec_for_each(mapping, &mappings.files)
		for (size_t i = 0; i < ARRAY_SIZE(runtimes); i++)
			if (text_starts_with(text_base_name(mapping->path),
					     runtimes[i].file_prefix))
				return runtimes[i].remedy;
	return "turn on its runtime's perf map or jitdump";
}

int jit_owner_open(struct jit_owner *owner, pid_t pid, struct error *err)
{
	long own_pid = pid, user;

	*owner = (struct jit_owner){
		.pid = pid,
		.start_ticks = procfs_stat_field(pid, START_TIME_FIELD),
		.clock_lead_ns = procfs_clock_offset_ns(pid) - procfs_clock_offset_ns(getpid()),
		.remedy = find_remedy(pid),
		.root = process_open_root(pid, err),
		.tmp = -1,
	};
	if (owner->root < 0)
		return owner->root;
	/* The last of its user ids is the one that owns the files it makes. */
	if (!read_status(pid, "Uid:", &user))
		return process_fail(err, -ESRCH, pid, "status");
	read_status(pid, "NSpid:", &own_pid);
	owner->user = user;
	owner->own_pid = own_pid;
	owner->tmp = file_locate(owner->root, "/tmp");
	return 0;
}

void jit_owner_free(struct jit_owner *owner)
{
	close_descriptor(&owner->root);
	close_descriptor(&owner->tmp);
}

static time_t started_at(const struct jit_owner *owner)
{
	int64_t booted_ns = clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_BOOTTIME);

	return booted_ns / NS_PER_SECOND + (time_t)(owner->start_ticks / sysconf(_SC_CLK_TCK));
}

/* Takes `opened`. Root may own the file, as a service can make it before it changes user. */
static int check_file(const struct jit_owner *owner, int opened, const char *path,
		      struct error *err)
{
	auto_close int fd = opened;
	struct stat file;

	if (fd == -ENOEXEC)
		return fail(err, fd, "%s is not a regular file", path);
	if (fd < 0)
		return fd;
	if (fstat(fd, &file))
		return fail(err, -errno, "cannot examine %s: %s", path, strerror(errno));
	if (file.st_uid != owner->user && file.st_uid != 0)
		return fail(err, -EPERM, "%s belongs to user %u, and the process to user %u", path,
			    file.st_uid, owner->user);
	if (file.st_mtime + STALE_MARGIN_SECONDS < started_at(owner))
		return fail(err, -ESTALE, "%s is left from an earlier process with that id", path);
	return take_descriptor(&fd);
}

int jit_owner_open_map(const struct jit_owner *owner, char *path, size_t size, struct error *err)
{
	int fd;

	snprintf(path, size, "/tmp/perf-%d.map", owner->own_pid);
	fd = file_open(owner->root, path, err);
	if (fd == -ENOENT && owner->tmp >= 0)
		fd = file_open(owner->tmp, text_base_name(path), err);
	return check_file(owner, fd, path, err);
}

/* A runtime maps its dump as code, which is how profilers learn where it is. */
int jit_owner_open_dump(const struct jit_owner *owner, char *path, size_t size, struct error *err)
{
	auto_cleanup(mappings_free) struct mappings mappings = { 0 };
	char name[32];

	snprintf(name, sizeof(name), "jit-%d.dump", owner->own_pid);
	if (mappings_read(owner->pid, &mappings, err) ||
	    procfs_stat_field(owner->pid, START_TIME_FIELD) != owner->start_ticks)
		return -ENOENT;
	vec_for_each(mapping, &mappings.files) {
		if (!strcmp(text_base_name(mapping->path), name)) {
			int fd = mapping_open(&mappings, mapping, err);

			snprintf(path, size, "%s", mapping->path);
			return fd == -ESRCH ? -ENOENT : check_file(owner, fd, path, err);
		}
	}
	return -ENOENT;
}
