// SPDX-License-Identifier: MIT
#include "watch/pruning.h"

#include <ctype.h>
#include <dirent.h>
#include <string.h>
#include <sys/file.h>

#include "base/cleanup.h"
#include "base/listing.h"
#include "base/presence.h"
#include "base/sorted.h"
#include "base/text.h"
#include "watch/stored.h"

static bool names_a_window(const struct folder *folder, const char *name)
{
	if (!text_starts_with(name, folder->stem))
		return false;
	name += strlen(folder->stem);
	for (const char *shape = "-" STAMP_SHAPE; *shape; shape++, name++)
		if (*shape == '0' ? !isdigit((unsigned char)*name) : *name != *shape)
			return false;
	return !*name;
}

static int compare_names(const void *left, const void *right)
{
	return strcmp(((const struct stored_window *)left)->name,
		      ((const struct stored_window *)right)->name);
}

static int compare_ages(const void *left, const void *right)
{
	const struct stored_window *a = left, *b = right;

	if (a->first_look != b->first_look)
		return a->first_look < b->first_look ? -1 : 1;
	return compare_names(a, b);
}

/* Each manifest is read once, however many captures are kept. */
static void identify(const struct folder *folder, struct stored_window *window)
{
	const struct stored_window *known = NULL;
	auto_close int fd = -1;

	if (folder->known.count)
		known = bsearch(window, folder->known.items, folder->known.count, sizeof(*known),
				compare_names);
	if (known && known->inode == window->inode && known->is_finished) {
		*window = *known;
		return;
	}
	window->first_look = known ? known->first_look : folder->looks;
	fd = stored_open(folder->fd, window->name);
	if (fd < 0)
		return;
	stored_measure(fd, window);
	/* One that another watcher is still writing looks like one that was abandoned. */
	if (window->is_finished || presence_is_seen(folder->fd, PRESENCE_ANYWHERE))
		return;
	stored_remove_unfinished(fd);
	unlinkat(folder->fd, window->name, AT_REMOVEDIR);
}

static int look(struct folder *folder, window_list *found)
{
	auto_closedir DIR *entries = listing_open(folder->fd, ".");
	struct dirent *entry;
	int status = 0;

	if (!entries)
		return -errno;
	folder->looks++;
	while (!status && (entry = readdir(entries))) {
		struct stored_window window = { .name = entry->d_name, .inode = entry->d_ino };

		if (names_a_window(folder, window.name))
			identify(folder, &window);
		if (!window.captures)
			continue;
		window.name = strdup(entry->d_name);
		status = window.name ? vec_push(found, window) : -ENOMEM;
		if (status)
			free(window.name);
	}
	return status;
}

static bool is_ours_to_prune(const struct folder *folder, const struct stored_window *window)
{
	return window->watcher == folder->watcher ||
	       !presence_is_seen(folder->fd, presence_of_token(window->watcher));
}

static int remove_window(const struct folder *folder, const char *name)
{
	auto_close int fd = stored_open(folder->fd, name);
	int status;

	if (fd < 0)
		return fd;
	if (flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
		return -EWOULDBLOCK;
	status = stored_remove(fd, name);
	if (!status)
		unlinkat(folder->fd, name, AT_REMOVEDIR);
	return status;
}

/* Returns whether it is gone. */
static bool prune_window(struct folder *folder, struct stored_window *window,
			 struct messages *messages)
{
	int status = remove_window(folder, window->name);

	if (status && status != -ENOENT && status != -EWOULDBLOCK)
		messages_say(messages, PACE_TROUBLE,
			     "warning: cannot prune %s/%s: %s; remove it by hand", folder->path,
			     window->name, strerror(-status));
	if (status)
		return status == -ENOENT;
	folder->pruned += window->captures;
	/* If foreign files keep its folder there, the next look must not take it for a capture. */
	window->is_finished = false;
	return true;
}

static void keep_newest(struct folder *folder, const window_list *oldest_first, uint64_t keep,
			uint64_t keep_bytes, struct messages *messages)
{
	const char *latest = folder->latest ? text_base_name(folder->latest) : "";
	uint64_t count = 0, bytes = 0;

	folder->kept = folder->kept_bytes = 0;
	for (size_t i = oldest_first->count; i-- > 0;) {
		struct stored_window *window = &oldest_first->items[i];
		bool is_newest = !count || !strcmp(window->name, latest);

		if (!is_ours_to_prune(folder, window))
			continue;
		count += window->captures;
		bytes += window->bytes;
		if (is_newest && keep_bytes && window->bytes > keep_bytes)
			messages_say(
				messages, PACE_NOTICE,
				"warning: the newest capture alone is larger than --keep-size, and is kept; raise that, or lower --rows");
		if (!is_newest && ((keep && count > keep) || (keep_bytes && bytes > keep_bytes)) &&
		    prune_window(folder, window, messages))
			continue;
		folder->kept += window->captures;
		folder->kept_bytes += window->bytes;
	}
}

void prune(struct folder *folder, uint64_t keep, uint64_t keep_bytes, struct messages *messages)
{
	window_list found = { 0 };
	int status = folder->fd < 0 ? 0 : look(folder, &found);

	if (status && status != -ENOENT)
		messages_say(messages, PACE_TROUBLE, "warning: cannot list %s to prune it: %s",
			     folder->path, strerror(-status));
	vec_sort(&found, compare_ages);
	keep_newest(folder, &found, keep, keep_bytes, messages);
	vec_sort(&found, compare_names);
	vec_for_each(window, &folder->known)
		free(window->name);
	vec_free(&folder->known);
	folder->known = found;
}

void prune_lost_window(struct folder *folder)
{
	const char *name = text_base_name(folder->latest);
	auto_close int fd = stored_open(folder->fd, name);

	if (fd >= 0)
		stored_remove_unfinished(fd);
	unlinkat(folder->fd, name, AT_REMOVEDIR);
}
