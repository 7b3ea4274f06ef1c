// SPDX-License-Identifier: MIT
#include "record/mappings/code_files.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/log.h"

#define MAX_FILES 8192
#define VDSO_NAME "[vdso]"

static struct code_file *add_file(code_file_list *files, const char *path)
{
	auto_free struct code_file *file = calloc(1, sizeof(*file));
	auto_free char *copy = strdup(path);

	if (!file || !copy || files->count == MAX_FILES || vec_push(files, file))
		return NULL;
	file->number = files->count - 1;
	file->path = take_pointer(copy);
	return take_pointer(file);
}

/* On overlayfs, some kernels number a file one way in perf's records and another in /proc. */
static int open_as_listed(const struct mapping *mapping, pid_t pid, struct error *err)
{
	auto_cleanup(mappings_free) struct mappings mappings = { 0 };
	int status = mappings_read(pid, &mappings, err);
	const struct mapping *listed = status ? NULL : mappings_find(&mappings, mapping->start);

	if (!listed || strcmp(listed->path, mapping->path) != 0)
		return -ENOENT;
	return mapping_open(&mappings, listed, err);
}

static void open_file(struct code_file *file, const struct mapping *mapping, pid_t pid,
		      pid_t relative)
{
	struct error err;
	struct stat status;
	int fd = mapping_open(&(struct mappings){ .pid = pid }, mapping, &err);

	if (fd < 0 && fd != -ESRCH)
		fd = open_as_listed(mapping, pid, &err);
	if (fd < 0 && relative && relative != pid)
		fd = mapping_open(&(struct mappings){ .pid = relative }, mapping, &err);
	if (fd < 0)
		fd = mapping_open(&(struct mappings){ .pid = getpid() }, mapping, &err);
	if (fd >= 0 && !fstat(fd, &status))
		file->modified = status.st_mtim;
	file->is_foreign = fd >= 0 && object_open(fd, file->path, &file->object, &err);
	if (!file->object)
		log_debug("%s", err.message);
}

/* An open file keeps its inode number, but may have been written over since it last ran. */
static bool is_same_file(const struct code_file *file, const struct mapping *mapping)
{
	struct stat status;

	if (!file->object)
		return !strcmp(file->path, mapping->path);
	return !fstat(file->object->fd, &status) &&
	       status.st_mtim.tv_sec == file->modified.tv_sec &&
	       status.st_mtim.tv_nsec == file->modified.tv_nsec;
}

struct code_file *code_files_get(code_file_list *files, const struct mapping *mapping, pid_t pid,
				 pid_t relative)
{
	struct code_file *file = NULL;

	vec_for_each(slot, files) {
		struct code_file *known = *slot;

		if (known->inode != mapping->inode || known->device != mapping->device ||
		    known->is_superseded)
			continue;
		known->is_superseded = !is_same_file(known, mapping);
		file = known->is_superseded ? NULL : known;
	}
	file = file ?: add_file(files, mapping->path);
	if (!file || file->object || file->is_foreign)
		return file;
	file->device = mapping->device;
	file->inode = mapping->inode;
	open_file(file, mapping, pid, relative);
	return file;
}

struct code_file *code_files_get_vdso(code_file_list *files, size_t bytes)
{
	vec_for_each(known, files)
		if (!strcmp((*known)->path, VDSO_NAME))
			return *known;

	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	const void *ours = (const void *)getauxval(AT_SYSINFO_EHDR);
	struct code_file *file = add_file(files, VDSO_NAME);
	auto_close int copy = memfd_create("vdso", MFD_CLOEXEC);
	struct error err;

	if (file && ours && copy >= 0 && write(copy, ours, bytes) > 0 &&
	    object_open(take_descriptor(&copy), VDSO_NAME, &file->object, &err))
		log_debug("%s", err.message);
	return file;
}

void code_files_free(code_file_list *files)
{
	vec_for_each(file, files) {
		object_close((*file)->object);
		free((*file)->path);
		free(*file);
	}
	vec_free(files);
}
