// SPDX-License-Identifier: MIT
#include "watch/folder.h"

#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/presence.h"
#include "base/text.h"
#include "base/writing.h"
#include "capture/writer.h"

/* The captures in it are private. */
#define FOLDER_MODE 0755
#define CAPTURE_MODE 0700
#define MAX_NAMES_TRIED 1000

static char *stamped(const char *before, const char *stem, int64_t realtime_ns)
{
	time_t seconds = realtime_ns / NS_PER_SECOND;
	char stamp[32] = "";
	struct tm utc;

	if (gmtime_r(&seconds, &utc))
		strftime(stamp, sizeof(stamp), "%Y%m%dT%H%M%S", &utc);
	return text_format("%s/%s-%s.%03dZ", before, stem, stamp,
			   (int)(realtime_ns % NS_PER_SECOND / NS_PER_MS));
}

int folder_init(struct folder *folder, const char *path, const char *program, struct error *err)
{
	folder->stem = capture_name_stem(program);
	if (!folder->stem)
		return fail_no_memory(err);
	folder->path = path ? strdup(path) : capture_default_name(program);
	if (!folder->path)
		return fail_no_memory(err);
	for (size_t end = strlen(folder->path); end > 1 && folder->path[end - 1] == '/'; end--)
		folder->path[end - 1] = '\0';
	if (getrandom(&folder->watcher, sizeof(folder->watcher), GRND_INSECURE) < 0)
		folder->watcher = (uint64_t)clock_ns(CLOCK_REALTIME);
	return 0;
}

void folder_free(struct folder *folder)
{
	vec_for_each(window, &folder->known)
		free(window->name);
	vec_free(&folder->known);
	close_descriptor(&folder->fd);
	free(folder->path);
	free(folder->stem);
	free(folder->latest);
}

/* By name each time, as it may have been removed, moved or mounted over. */
static int reopen(struct folder *folder)
{
	bool is_new = !mkdir(folder->path, FOLDER_MODE);
	uid_t owner;
	gid_t group;
	int fd;

	if (!is_new && errno != EEXIST)
		return -errno;
	fd = open(folder->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC | (is_new ? O_NOFOLLOW : 0));
	if (fd < 0)
		return -errno;
	presence_show(fd, presence_of_token(folder->watcher));
	close_descriptor(&folder->fd);
	folder->fd = fd;
	if (!is_new)
		return 0;
	folder->was_made = true;
	if (folder->must_be_searchable)
		fchmod(fd, FOLDER_MODE);
	capture_find_owner(&owner, &group);
	/* Some file systems have no owners. */
	return fchown(fd, owner, group) && errno == EIO ? -EIO : 0;
}

static int make_capture_folder(struct folder *folder)
{
	int64_t now_ns = clock_ns(CLOCK_REALTIME);

	/* Another watcher may have taken this millisecond. */
	for (int i = 0; i < MAX_NAMES_TRIED; i++) {
		auto_free char *path = stamped(folder->path, folder->stem, now_ns + i * NS_PER_MS);

		if (!path)
			return -ENOMEM;
		if (!mkdirat(folder->fd, text_base_name(path), CAPTURE_MODE)) {
			free(folder->latest);
			folder->latest = take_pointer(path);
			return 0;
		}
		if (errno != EEXIST)
			break;
	}
	return -errno;
}

int folder_add_window(struct folder *folder, struct error *err)
{
	int status = reopen(folder);

	if (status == -ENOENT)
		return fail(
			err, status,
			"cannot create %s: its parent folder does not exist; make that first, or choose another with -o",
			folder->path);
	status = status ?: make_capture_folder(folder);
	if (status)
		return fail(err, status, "cannot write captures in %s: %s; %s", folder->path,
			    strerror(-status), write_remedy(-status));
	return 0;
}

void folder_withdraw(struct folder *folder)
{
	if (folder->was_made)
		rmdir(folder->path);
}
