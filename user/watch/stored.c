// SPDX-License-Identifier: MIT
#include "watch/stored.h"

#include <dirent.h>
#include <fcntl.h>
#include <jansson.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/listing.h"
#include "base/text.h"
#include "capture/format.h"
#include "capture/json_file.h"
#include "capture/listed_files.h"
#include "capture/snapshot.h"

#define EMPTIED 1

struct owner {
	uid_t user;
	gid_t group;
};

int stored_open(int parent, const char *name)
{
	int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

static bool is_plain(int folder, const char *name, struct stat *file)
{
	return !fstatat(folder, name, file, AT_SYMLINK_NOFOLLOW) && S_ISREG(file->st_mode);
}

static int open_plain(int folder, const char *name, struct stat *file)
{
	auto_close int fd = -1;

	if (!is_plain(folder, name, file))
		return -ENOENT;
	fd = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	return fd < 0 || fstat(fd, file) ? -errno : take_descriptor(&fd);
}

static json_t *load_manifest(int folder)
{
	struct stat file;
	auto_close int fd = open_plain(folder, MANIFEST_NAME, &file);
	json_t *manifest = NULL;
	struct error ignored;

	return fd < 0 || json_file_load(fd, MANIFEST_NAME, &manifest, &ignored) ? NULL : manifest;
}

static bool is_snapshot_name(const char *name)
{
	const char *number = name + strlen(SNAPSHOT_PREFIX);

	return text_starts_with(name, SNAPSHOT_PREFIX) && !number[strspn(number, "0123456789")];
}

/* Visits the snapshots. The folder of one for which `visit` returns EMPTIED is removed. */
static int visit_snapshots(int window, int (*visit)(int fd, void *context), void *context)
{
	auto_closedir DIR *listing = listing_open(window, ".");
	const struct dirent *entry;
	int status = 0;

	if (!listing)
		return -errno;
	while (status >= 0 && (entry = readdir(listing))) {
		auto_close int fd =
			is_snapshot_name(entry->d_name) ? stored_open(window, entry->d_name) : -1;

		status = fd < 0 ? 0 : visit(fd, context);
		if (status == EMPTIED)
			unlinkat(window, entry->d_name, AT_REMOVEDIR);
	}
	return status < 0 ? status : 0;
}

/* The token of the watcher that wrote it for this window, or NULL. */
static const char *writer_of(const json_t *manifest, const char *window)
{
	const json_t *mark =
		json_object_get(json_object_get(manifest, SECTIONS_KEY), WATCH_SECTION);
	const char *marked = json_string_value(json_object_get(mark, "capture"));

	if (!marked || strcmp(marked, window) != 0)
		return NULL;
	return json_string_value(json_object_get(mark, "watcher"));
}

static int measure_capture(int fd, void *context)
{
	struct stored_window *window = context;
	json_auto_t *manifest = load_manifest(fd);
	const char *watcher = writer_of(manifest, window->name);
	auto_vec file_names names = { 0 };
	struct stat file;

	if (!watcher || listed_file_names(manifest, &names))
		return 0;
	window->watcher = strtoull(watcher, NULL, 16);
	window->captures++;
	vec_for_each(name, &names)
		window->bytes += is_plain(fd, *name, &file) ? file.st_size : 0;
	return 0;
}

void stored_measure(int fd, struct stored_window *window)
{
	measure_capture(fd, window);
	window->is_finished = window->captures > 0;
	visit_snapshots(fd, measure_capture, window);
}

static int remove_capture(int fd, void *window_name)
{
	json_auto_t *manifest = load_manifest(fd);
	auto_vec file_names names = { 0 };
	struct stat file;
	int status;

	if (!writer_of(manifest, window_name))
		return 0;
	status = listed_file_names(manifest, &names);
	vec_for_each(name, &names)
		if (!status && is_plain(fd, *name, &file) && unlinkat(fd, *name, 0))
			status = -errno;
	return status ?: EMPTIED;
}

int stored_remove(int fd, const char *name)
{
	int status = visit_snapshots(fd, remove_capture, (void *)name)
			     ?: remove_capture(fd, (void *)name);

	return status < 0 ? status : 0;
}

static int remove_if_unfinished(int fd, void *unused)
{
	const struct dirent *entry;
	struct stat file;
	auto_closedir DIR *listing = NULL;

	(void)unused;
	if (!is_plain(fd, UNFINISHED_NAME, &file) || is_plain(fd, MANIFEST_NAME, &file))
		return 0;
	listing = listing_open(fd, ".");
	if (!listing)
		return 0;
	/* Nothing lists them yet, but every data file is named so. */
	while ((entry = readdir(listing)))
		if (text_ends_with(entry->d_name, ".bin") && is_plain(fd, entry->d_name, &file))
			unlinkat(fd, entry->d_name, 0);
	unlinkat(fd, UNFINISHED_NAME, 0);
	return EMPTIED;
}

void stored_remove_unfinished(int fd)
{
	visit_snapshots(fd, remove_if_unfinished, NULL);
	remove_if_unfinished(fd, NULL);
}

static int give_file(int folder, const char *name, const struct owner *owner)
{
	struct stat file;
	auto_close int fd = open_plain(folder, name, &file);

	if (fd < 0)
		return fd;
	if (file.st_nlink != 1)
		return -EMLINK;
	return fchown(fd, owner->user, owner->group) ? -errno : 0;
}

static int give_capture(int fd, void *context)
{
	const struct owner *owner = context;
	json_auto_t *manifest = load_manifest(fd);
	auto_vec file_names names = { 0 };
	int status = listed_file_names(manifest, &names);

	vec_for_each(name, &names)
		status = status ?: give_file(fd, *name, owner);
	/* The folder last: from then on its new owner can change what the names mean. */
	if (!status && fchown(fd, owner->user, owner->group))
		return -errno;
	return status;
}

int stored_give_to(int fd, uid_t user, gid_t group)
{
	struct owner owner = { user, group };

	return visit_snapshots(fd, give_capture, &owner) ?: give_capture(fd, &owner);
}
