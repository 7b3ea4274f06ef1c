// SPDX-License-Identifier: MIT
#include "output/destination.h"

#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/procfs.h"
#include "base/text.h"
#include "base/writing.h"

#define NEW_FILE_MODE 0666

int destination_fail(const struct destination *destination, int status, struct error *err)
{
	return fail(err, status, "cannot write %s: %s; %s", destination->name, strerror(-status),
		    write_remedy(-status));
}

static bool same_file(const struct stat *one, const struct stat *other)
{
	return one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}

static bool is_in_capture(const struct capture *capture, const char *name, const struct stat *file)
{
	struct stat own;

	return name && !fstatat(capture->folder, name, &own, 0) && same_file(&own, file);
}

static bool belongs_to_capture(const struct capture *capture, const struct stat *file)
{
	if (is_in_capture(capture, capture->strings_file.path, file) ||
	    is_in_capture(capture, capture->slowest_file.path, file))
		return true;
	for (size_t i = 0; i < capture->functions.count; i++)
		if (is_in_capture(capture, capture->functions.items[i].path, file))
			return true;
	return is_in_capture(capture, capture->manifest_name, file);
}

static char *temporary_name(const char *final_path)
{
	int folder_length = (int)(text_base_name(final_path) - final_path);

	return text_format("%.*s.uprof-%d-%lld", folder_length, final_path, getpid(),
			   (long long)monotonic_ns());
}

/* A file without a name leaves nothing behind even after SIGKILL. Naming it later needs /proc. */
static int create_temporary(struct destination *destination, mode_t mode)
{
	auto_free char *copy = strdup(destination->final_path);
	auto_close int fd = copy ? open(dirname(copy), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode) : -1;
	auto_free char *path = temporary_name(destination->final_path);

	if (fd >= 0 && !access(procfs_descriptor_path(fd).text, F_OK))
		return take_descriptor(&fd);
	if (!path)
		return -ENOMEM;
	close_descriptor(&fd);
	fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	if (fd < 0)
		return -errno;
	destination->temporary_path = take_pointer(path);
	return take_descriptor(&fd);
}

/* `existing` is NULL if nothing is at `path`. Returns a descriptor. */
static int open_file(struct destination *destination, const char *path, const struct stat *existing)
{
	struct stat standard_output;
	int fd;

	if (!path || (existing && !fstat(STDOUT_FILENO, &standard_output) &&
		      same_file(existing, &standard_output))) {
		fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
		return fd < 0 ? -errno : fd;
	}
	if (existing && !S_ISREG(existing->st_mode)) {
		fd = open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC);
		return fd < 0 ? -errno : fd;
	}
	if (existing && access(path, W_OK))
		return -errno;
	destination->final_path = existing ? realpath(path, NULL) : strdup(path);
	if (!destination->final_path)
		return -errno;
	return create_temporary(destination,
				existing ? existing->st_mode & ACCESSPERMS : NEW_FILE_MODE);
}

int destination_open(struct destination *destination, const char *path,
		     const struct capture *capture, struct error *err)
{
	auto_close int fd = -1;
	struct stat file;
	bool exists;

	if (path && !strcmp(path, "-"))
		path = NULL;
	*destination = (struct destination){ .name = path ?: "standard output" };
	exists = !(path ? stat(path, &file) : fstat(STDOUT_FILENO, &file));
	if (!exists && errno != ENOENT)
		return destination_fail(destination, -errno, err);
	if (exists && capture && belongs_to_capture(capture, &file))
		return fail(err, -EEXIST,
			    "%s is part of the capture itself; choose another file with -o",
			    destination->name);
	fd = open_file(destination, path, exists ? &file : NULL);
	if (fd < 0)
		return destination_fail(destination, fd, err);
	destination->stream = fdopen(fd, "w");
	if (!destination->stream)
		return destination_fail(destination, -errno, err);
	take_descriptor(&fd);
	return 0;
}

static int name_temporary(struct destination *destination)
{
	auto_free char *path = temporary_name(destination->final_path);

	if (!path)
		return -ENOMEM;
	if (linkat(AT_FDCWD, procfs_descriptor_path(fileno(destination->stream)).text, AT_FDCWD,
		   path, AT_SYMLINK_FOLLOW))
		return -errno;
	destination->temporary_path = take_pointer(path);
	return 0;
}

static int publish(struct destination *destination)
{
	int status = fflush(destination->stream) ? -errno : stream_status(destination->stream);

	if (!status && destination->final_path && !destination->temporary_path)
		status = name_temporary(destination);
	if (status)
		return status;
	if (fclose(take_pointer(destination->stream)))
		return -errno;
	if (destination->final_path && rename(destination->temporary_path, destination->final_path))
		return -errno;
	free(take_pointer(destination->temporary_path));
	return 0;
}

int destination_commit(struct destination *destination, struct error *err)
{
	int status = publish(destination);

	return status ? destination_fail(destination, status, err) : 0;
}

void destination_close(struct destination *destination)
{
	close_stream(&destination->stream);
	if (destination->temporary_path)
		unlink(destination->temporary_path);
	free(destination->temporary_path);
	free(destination->final_path);
	*destination = (struct destination){ 0 };
}
