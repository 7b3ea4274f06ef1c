// SPDX-License-Identifier: MIT
#include "watch/binary.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/procfs.h"
#include "base/text.h"
#include "symbols/mappings.h"

static bool is_copy(const struct binary_copy *copy, const struct stat *file)
{
	return copy->path && copy->device == file->st_dev && copy->inode == file->st_ino;
}

/* `shown` is as /proc shows it, with or without a newline. */
static bool shows_path(const char *shown, const char *path, const char *suffix)
{
	if (!path || !text_starts_with(shown, path))
		return false;
	shown += strlen(path);
	return text_starts_with(shown, suffix) && strchr("\n", shown[strlen(suffix)]);
}

static bool shows_old_copy(const struct binary *binary, const char *shown)
{
	bool is_old = shows_path(shown, binary->present.path, DELETED_MARK);

	if (shows_path(shown, binary->present.path, ""))
		return false;
	for (int i = 0; i < FORMER_COPIES; i++)
		is_old |= shows_path(shown, binary->former[i].path, "") ||
			  shows_path(shown, binary->former[i].path, DELETED_MARK);
	return is_old;
}

static bool runs_old_program(const struct binary *binary, pid_t pid)
{
	const struct procfs_path link = procfs_path(pid, "exe");
	char shown[PATH_MAX] = { 0 };
	struct stat file;
	bool is_old;

	if (readlink(link.text, shown, sizeof(shown) - 1) < 0)
		return false;
	is_old = shows_old_copy(binary, shown);
	/* One that was set aside, as server.old, is known by its inode. */
	if (is_old || !strstr(shown, text_base_name(binary->present.path)) ||
	    stat(link.text, &file) || is_copy(&binary->present, &file))
		return is_old;
	for (int i = 0; i < FORMER_COPIES; i++)
		is_old |= is_copy(&binary->former[i], &file);
	return is_old;
}

static bool maps_old_library(const struct binary *binary, pid_t pid)
{
	auto_fclose FILE *maps = procfs_open(pid, "maps");
	char line[PATH_MAX + 128];

	while (maps && fgets(line, sizeof(line), maps))
		if (strchr(line, '/') && shows_old_copy(binary, strchr(line, '/')))
			return true;
	return false;
}

static void find_old_users(struct binary *binary, struct messages *messages)
{
	bool is_library = strstr(text_base_name(binary->present.path), ".so");
	auto_closedir DIR *processes = opendir("/proc");
	uint64_t count = 0;
	pid_t example = 0;

	if (!processes)
		return;
	for (pid_t pid; (pid = procfs_next_id(processes));) {
		if ((is_library ? maps_old_library : runs_old_program)(binary, pid)) {
			example = pid;
			count++;
		}
	}
	binary->processes_on_old_file = count;
	if (count)
		messages_say(
			messages, PACE_NOTICE,
			"warning: processes that still run an earlier copy of %s are not traced (%" PRIu64
			", such as pid %d); restart them, or use --pid",
			binary->path, count, example);
}

static int note_copy(struct binary *binary, const struct stat *file, struct messages *messages)
{
	struct binary_copy *oldest = &binary->former[binary->upgrades % FORMER_COPIES];
	char *path = realpath(binary->path, NULL) ?: strdup(binary->path);

	if (!path)
		return -ENOMEM;
	if (binary->present.path) {
		messages_say(messages, PACE_TROUBLE, "%s was replaced; tracing the new file",
			     binary->path);
		free(oldest->path);
		*oldest = binary->present;
		binary->upgrades++;
	}
	binary->present = (struct binary_copy){ path, file->st_dev, file->st_ino };
	return 0;
}

int binary_find(struct binary *binary, struct messages *messages, struct error *err)
{
	struct stat file;
	bool is_new;

	if (stat(binary->path, &file))
		return fail(err, -errno, "cannot open %s: %s", binary->path, strerror(errno));
	is_new = !is_copy(&binary->present, &file);
	if (is_new && note_copy(binary, &file, messages))
		return fail_no_memory(err);
	/* A walk through /proc is not cheap, and only an upgrade leaves processes behind. */
	if (is_new || binary->processes_on_old_file)
		find_old_users(binary, messages);
	return 0;
}

void binary_free(struct binary *binary)
{
	free(binary->present.path);
	for (int i = 0; i < FORMER_COPIES; i++)
		free(binary->former[i].path);
}
