// SPDX-License-Identifier: MIT
#include "watch/metrics.h"

#include <libgen.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/hash.h"
#include "base/presence.h"
#include "base/text.h"
#include "base/writing.h"

/* The node exporter runs as a user of its own, and reads only files with this suffix. */
#define FILE_MODE 0644
#define SUFFIX ".prom"

/* Files in one folder have different names, so their series differ too. */
static char *make_labels(const char *file_name, const char *program)
{
	size_t length =
		strlen(file_name) - (text_ends_with(file_name, SUFFIX) ? strlen(SUFFIX) : 0);
	auto_free char *stem = strndup(file_name, length);
	auto_free char *watch = stem ? label_escape(stem) : NULL;
	auto_free char *name = label_escape(program);

	return watch && name ? text_format("watch=\"%s\",program=\"%s\"", watch, name) : NULL;
}

int metrics_init(struct metrics *metrics, const char *path, const char *program, struct error *err)
{
	auto_free char *copy = strdup(path);

	metrics->path = path;
	metrics->folder_path = copy ? strdup(dirname(copy)) : NULL;
	metrics->draft_name = text_format(".%s.uprof-draft", text_base_name(path));
	metrics->labels = make_labels(text_base_name(path), program);
	if (!metrics->folder_path || !metrics->draft_name || !metrics->labels)
		return fail_no_memory(err);
	return 0;
}

void metrics_free(struct metrics *metrics)
{
	close_descriptor(&metrics->folder);
	totals_free(&metrics->totals);
	free(metrics->folder_path);
	free(metrics->draft_name);
	free(metrics->labels);
}

int metrics_add_capture(struct metrics *metrics, const char *capture_path, struct error *err)
{
	auto_cleanup(capture_close) struct capture capture;
	int status = capture_open(capture_path, CHECK_MANIFEST, &capture, err);

	if (!status && totals_add(&metrics->totals, &capture))
		return fail_no_memory(err);
	return status;
}

static bool is_same_folder(int one, int other)
{
	struct stat a, b;

	return !fstat(one, &a) && !fstat(other, &b) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

/* By name each time, as the folder may have been made anew. */
static int claim_name(struct metrics *metrics)
{
	auto_close int fd = open(metrics->folder_path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	uint64_t token = hash_text(text_base_name(metrics->path));

	if (fd < 0)
		return -errno;
	/* A child that has just been forked may still show our own earlier claim. */
	if (is_same_folder(fd, metrics->folder))
		return 0;
	close_descriptor(&metrics->folder);
	presence_show(fd, presence_of_token(token));
	if (presence_is_seen(fd, presence_of_token(token)))
		return -EBUSY;
	metrics->folder = take_descriptor(&fd);
	return 0;
}

static int replace_file(const struct metrics *metrics, const char *text, size_t size)
{
	const char *name = text_base_name(metrics->path), *draft = metrics->draft_name;
	int folder = metrics->folder, status;
	auto_close int fd = -1;
	struct stat old;

	/* A rename would put a plain file in the place of, say, /dev/null. */
	if (!fstatat(folder, name, &old, AT_SYMLINK_NOFOLLOW) && !S_ISREG(old.st_mode))
		return -EISDIR;
	unlinkat(folder, draft, 0);
	fd = openat(folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, FILE_MODE);
	if (fd < 0)
		return -errno;
	fchmod(fd, FILE_MODE);
	status = write_all(fd, text, size);
	if (!status && (close(take_descriptor(&fd)) || renameat(folder, draft, folder, name)))
		status = -errno;
	if (status)
		unlinkat(folder, draft, 0);
	return status;
}

static int explain(const struct metrics *metrics, int status, struct error *err)
{
	const char *cause = strerror(-status), *remedy = "choose a place that you can write to";

	if (status == -EBUSY) {
		cause = "another uprof watch is writing it";
		remedy = "give each its own file";
	} else if (status == -EISDIR) {
		cause = "it is not a plain file";
		remedy = "name a file such as uprof" SUFFIX;
	} else if (status == -ENOENT) {
		remedy = "make its folder";
	} else if (status == -ENOSPC || status == -EDQUOT) {
		remedy = "free some space";
	}
	return fail(err, status, "cannot write the metrics to %s: %s; %s", metrics->path, cause,
		    remedy);
}

int metrics_write(struct metrics *metrics, const struct watcher_figures *figures, struct error *err)
{
	auto_free char *text = NULL;
	size_t size = 0;
	FILE *to = open_memstream(&text, &size);
	int status;

	if (!to)
		return fail_no_memory(err);
	exposition_print(to, metrics->labels, figures, &metrics->totals);
	status = ferror(to);
	if (fclose(to) || status)
		return fail_no_memory(err);
	status = *text_base_name(metrics->path) ? claim_name(metrics) : -EISDIR;
	status = status ?: replace_file(metrics, text, size);
	return status ? explain(metrics, status, err) : 0;
}
